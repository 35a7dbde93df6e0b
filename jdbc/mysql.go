package jdbc

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	sqldriver "database/sql/driver"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/lakedial/lakedial/internal/sqldb"
)

type mySQL struct {
	sqldb.Server
	tlsMode                      string
	rootFile, certFile, keyFile  string
	connectTimeout, replyTimeout time.Duration
}

func newMySQL(a *sqldb.Address) (sqldb.Database, error) {
	port := "3306"
	if a.Scheme == "oceanbase" {
		port = "2881"
	}
	s, err := a.Server(port)
	switch {
	case err != nil:
		return nil, err
	case len(s.Hosts) > 1:
		return nil, errors.New("it names several hosts; name the primary, or a proxy in front of it")
	}
	return &mySQL{
		Server: s, tlsMode: mySQLTLSMode(a),
		rootFile: a.Take("sslrootcert", "serverSslCert", "ssl_ca"), certFile: a.Take("sslcert", "ssl_cert"), keyFile: a.Take("sslkey", "ssl_key"),
		connectTimeout: a.Duration("connectTimeout", time.Millisecond, sqldb.DefaultConnectTimeout),
		replyTimeout:   a.Duration("socketTimeout", time.Millisecond, sqldb.DefaultReplyTimeout),
	}, nil
}

// mySQLTLSMode reads the parameters of MySQL's and MariaDB's Java drivers, old and new.
func mySQLTLSMode(a *sqldb.Address) string {
	mode := a.Choice("sslMode", "disabled", "preferred", "required", "verify-ca", "verify-identity", "disable", "trust", "require", "verify-full")
	use, require := cmp.Or(a.Flag("useSSL"), a.Flag("ssl")), a.Flag("requireSSL") == "true"
	verify, trust := a.Flag("verifyServerCertificate") == "true", a.Flag("trustServerCertificate") == "true"
	a.Take("enabledTLSProtocols", "tlsVersions", "enabledSslProtocolSuites") // Go offers 1.2 and 1.3
	switch {
	case mode != "":
		return cmp.Or(map[string]string{"disable": "disabled", "trust": "required", "require": "required", "verify-full": "verify-identity"}[mode], mode)
	case use == "false":
		return "disabled"
	case a.Scheme != "mysql" && use == "true" && !trust: // OceanBase's driver descends from MariaDB's
		return "verify-identity"
	case verify:
		return "verify-ca"
	case require || trust && use == "true":
		return "required"
	}
	return "preferred"
}

func (m *mySQL) String() string { return "MySQL at " + m.Server.String() }

func (m *mySQL) Connector(readOnly bool) (_ sqldriver.Connector, err error) {
	config := mysql.NewConfig()
	config.Net, config.Addr, config.DBName, config.User, config.Passwd = "tcp", m.Server.String(), m.Name, m.User, m.Password
	config.Timeout, config.Logger = m.connectTimeout, &mysql.NopLogger{}
	config.InterpolateParams = true // one round trip
	config.ClientFoundRows = true   // an update that changes nothing still counts its row
	// A server's own defaults may leave a swap uncommitted, or store a name other than the one given.
	config.Params = map[string]string{"autocommit": "1"}
	if !readOnly { // a reader has no need of it, and its server may only resemble MySQL
		config.Params["sql_mode"] = "CONCAT(@@sql_mode, ',STRICT_ALL_TABLES')"
	}
	config.AllowFallbackToPlaintext = m.tlsMode == "preferred"
	if m.tlsMode != "disabled" {
		if config.TLS, err = m.tlsConfig(); err != nil {
			return nil, fmt.Errorf("check that sslrootcert, sslcert and sslkey name PEM files: %w", err)
		}
	}
	return mysql.NewConnector(config)
}

func (m *mySQL) tlsConfig() (*tls.Config, error) {
	config := &tls.Config{ServerName: m.Hosts[0], MinVersion: tls.VersionTLS12, InsecureSkipVerify: m.tlsMode != "verify-identity"} //nolint:gosec // as the mode asks
	if m.rootFile != "" {
		pem, err := os.ReadFile(strings.TrimPrefix(m.rootFile, "file:"))
		if err != nil {
			return nil, err
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("%s holds no certificate", m.rootFile)
		}
	}
	if m.certFile != "" || m.keyFile != "" {
		pair, err := tls.LoadX509KeyPair(m.certFile, m.keyFile)
		if err != nil {
			return nil, err
		}
		config.Certificates = []tls.Certificate{pair}
	}
	if m.tlsMode == "verify-ca" {
		config.VerifyConnection = func(state tls.ConnectionState) error {
			options := x509.VerifyOptions{Roots: config.RootCAs, Intermediates: x509.NewCertPool()}
			for _, cert := range state.PeerCertificates[1:] {
				options.Intermediates.AddCert(cert)
			}
			_, err := state.PeerCertificates[0].Verify(options)
			return err
		}
	}
	return config, nil
}

func (m *mySQL) Traits() sqldb.Traits { return sqldb.Traits{ReplyTimeout: m.replyTimeout} }
