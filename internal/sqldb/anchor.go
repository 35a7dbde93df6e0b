package sqldb

import (
	"path/filepath"
	"strings"
)

// Anchor returns a sqlite: URL with its relative path written in full, and any other text as it is.
func Anchor(text string) string {
	if match := schemePattern.FindStringSubmatch(text); match == nil || !strings.EqualFold(match[2], "sqlite") {
		return text
	}
	source, err := Parse(Config{URL: text})
	if err != nil || source.Database.Traits().RelativeFile == "" {
		return text
	}
	path := filepath.ToSlash(source.Database.Traits().RelativeFile)
	if strings.ContainsAny(path, "?@") { // which would be read as parameters, or hidden as a login
		path = "file:" + strings.NewReplacer("%", "%25", "?", "%3F", "@", "%40").Replace(path)
	}
	if _, parameters, has := strings.Cut(text, "?"); has {
		path += "?" + parameters
	}
	return "jdbc:sqlite:" + path
}
