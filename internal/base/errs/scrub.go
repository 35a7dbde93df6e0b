package errs

import (
	"net/url"
	"slices"
	"strings"
)

// Mask stands in for a secret, as it does in Apache Doris.
const Mask = "*XXX"

// Shorter secrets occur in ordinary words, where masking them would garble the text and give them away.
const shortestScrubbed = 5

type scrubbed struct {
	text string
	err  error
}

func (s *scrubbed) Error() string { return s.text }
func (s *scrubbed) Unwrap() error { return s.err }

// Scrub masks secrets in an error whose text was written by a server or an SDK, which may echo what it was sent.
func Scrub(err error, secrets ...string) error {
	if err == nil {
		return nil
	}
	if text := ScrubText(err.Error(), secrets...); text != err.Error() {
		return &scrubbed{text, err}
	}
	return err
}

// ScrubText masks each secret in text, as it is and as it would be written in a URL.
func ScrubText(text string, secrets ...string) string {
	// The longest go first, since one may hold another, as a password may hold its user's name.
	for _, s := range slices.SortedFunc(slices.Values(secrets), func(a, b string) int { return len(b) - len(a) }) {
		if len(s) >= shortestScrubbed {
			text = strings.ReplaceAll(text, s, Mask)
			text = strings.ReplaceAll(text, url.QueryEscape(s), Mask)
		}
	}
	return text
}
