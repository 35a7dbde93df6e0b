package jdbc

import "github.com/lakedial/lakedial/internal/base/config"

// parameters is the keys that stand for parameters of the URI. Java hands every jdbc.* key to its SQL driver, and
// these are the ones that must not be passed over.
type parameters map[string]config.Value[string]

// declareParameters declares each under its own name, and after the family's prefix.
func declareParameters(g *config.Group, family string) parameters {
	declared := parameters{}
	for _, name := range []string{"ssl", "sslmode", "sslMode", "sslrootcert", "sslcert", "sslkey", "sslpassword",
		"useSSL", "requireSSL", "verifyServerCertificate", "trustServerCertificate", "serverSslCert", "currentSchema"} {
		declared[name] = g.String(config.Key{Name: "jdbc." + name, Aliases: []string{family + "jdbc." + name}, Secret: name == "sslpassword",
			Help: "In place of the URI's parameter of this name."})
	}
	return declared
}

func (p parameters) get(b *config.Properties) map[string]string {
	values := map[string]string{}
	for name, key := range p {
		values[name] = key.Get(b)
	}
	return values
}
