package config

import (
	"regexp"

	"github.com/lakedial/lakedial/internal/base/errs"
)

const secretWords = `passw|pwd|secret|token|credential|(access|api|account|private|encryption)[-_. ]?key|keytab|authorization|signature|cookie`

var (
	secretName = regexp.MustCompile(`(?i)` + secretWords)
	// A URL with user information, or with a parameter that is named like a secret.
	secretURL = regexp.MustCompile(`(?is)^[a-z][a-z0-9+.-]*:(.*@|(.*[?&;:(,])?[\w.-]*(` + secretWords + `|sig)[\w.-]*=)`)
	// A key file's contents, pasted where its path belongs.
	secretFile = regexp.MustCompile(`PRIVATE KEY-----|"(private_key|client_secret|refresh_token)"\s*:`)
	// Azure writes a container's name where other URLs have a user's.
	azureLocation = regexp.MustCompile(`(?i)^(abfs|wasb)s?://[\w$-]+@[^?@]*$`)
)

// Hidden returns the block with a mask in place of each secret.
func (b *Properties) Hidden() map[string]string { return Hide(b.values) }

// Hide returns a copy of any properties, with a mask in place of each secret.
func Hide(values map[string]string) map[string]string {
	shown := make(map[string]string, len(values))
	for name, value := range values {
		if value != "" && isSecret(name, value) {
			value = errs.Mask
		}
		shown[name] = value
	}
	return shown
}

func isSecret(name, value string) bool {
	if secretURL.MatchString(value) && !azureLocation.MatchString(value) || secretFile.MatchString(value) {
		return true
	}
	if secret, declared := declaredSecrecy(name); declared {
		return secret
	}
	// A misspelt key holds the secret that was meant for the real one.
	nearSecret, _ := declaredSecrecy(Nearest(name))
	return nearSecret || secretName.MatchString(name)
}

func declaredSecrecy(name string) (secret, declared bool) {
	for _, g := range groups {
		if d, ok := g.declared(name); ok {
			secret, declared = secret || d.Secret, declared || !d.prefix || d.Secret
		}
	}
	return secret, declared
}
