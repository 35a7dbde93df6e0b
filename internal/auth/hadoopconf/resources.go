package hadoopconf

import (
	"encoding/xml"
	"os"
	"regexp"
	"strings"

	"golang.org/x/net/html/charset"

	"github.com/lakedial/lakedial/internal/base/config"
)

var variable = regexp.MustCompile(`\$\{([\w.-]+)\}`)

// Merge reads the XML files that the keys list, each over the one before, and returns b over them all.
func Merge(b *config.Properties, keys ...config.Value[[]string]) (*config.Properties, error) {
	found := map[string]string{}
	for _, resources := range keys {
		for _, name := range resources.Get(b) {
			if err := readInto(found, name); err != nil {
				return nil, config.Invalid("%s: %s cannot be read as Hadoop's XML: %w", resources.Given(b), name, err)
			}
		}
	}
	expanded := make(map[string]string, len(found))
	for name, value := range found {
		expanded[name] = variable.ReplaceAllStringFunc(value, func(reference string) string {
			if other, ok := found[reference[2:len(reference)-1]]; ok {
				return other
			}
			return reference
		})
	}
	return b.Over(expanded)
}

func readInto(found map[string]string, name string) error {
	f, err := os.Open(name)
	if err != nil {
		return err
	}
	defer f.Close()
	var file struct {
		XMLName    xml.Name `xml:"configuration"`
		Properties []struct {
			Name  string `xml:"name"`
			Value string `xml:"value"`
		} `xml:"property"`
	}
	decoder := xml.NewDecoder(f)
	decoder.CharsetReader = charset.NewReaderLabel
	if err := decoder.Decode(&file); err != nil {
		return err
	}
	for _, p := range file.Properties {
		found[strings.TrimSpace(p.Name)] = strings.TrimSpace(p.Value)
	}
	return nil
}
