package main

import (
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/lakedial/lakedial/catalog/mirror"
)

// format has a line for each target, and one for each of its tables.
func format(status mirror.Status) string {
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	row := func(cells ...string) {
		for i, cell := range cells {
			cells[i] = strings.Join(strings.Fields(cell), " ") // an error may have several lines
		}
		fmt.Fprintln(w, strings.Join(cells, "\t"))
	}
	row("TARGET", "TABLE", "NAMESPACE", "STATE", "LAG", "ERROR")
	for _, target := range status.Targets {
		row(target.Name, "", "", string(target.State), "", target.Message)
		for _, t := range target.Tables {
			row(target.Name, strings.Join(t.Identifier, "."), strings.Join(t.Namespace, "."), string(t.State),
				t.Lag.Round(time.Millisecond).String(), t.Message)
		}
	}
	_ = w.Flush() // a strings.Builder takes every write
	if status.Err != nil {
		fmt.Fprintln(&text, "The source was not listed in full:", status.Message)
	}
	return text.String()
}

// states changes when the status does, but for lags and the wording of errors.
func states(status mirror.Status) string {
	var text strings.Builder
	fmt.Fprintln(&text, status.Err != nil)
	for _, target := range status.Targets {
		fmt.Fprintln(&text, target.State, target.Err != nil)
		for _, t := range target.Tables {
			fmt.Fprintln(&text, t.Identifier, t.State)
		}
	}
	return text.String()
}

func inStep(status mirror.Status) bool {
	for _, target := range status.Targets {
		if target.Err != nil {
			return false
		}
		for _, t := range target.Tables {
			if t.State != mirror.StateSynced && t.State != mirror.StateSkipped {
				return false
			}
		}
	}
	return true
}
