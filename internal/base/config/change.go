package config

import (
	"cmp"
	"errors"
	"strings"
)

// CheckImmutable refuses a block that differs from the one before it in an immutable key of any linked group.
func (b *Properties) CheckImmutable(before *Properties) error {
	var errs []error
	for _, g := range groups {
		for _, d := range g.keys {
			if !d.Immutable {
				continue
			}
			oldName, was := before.lookup(d.Key)
			name, is := b.lookup(d.Key)
			was, is = cmp.Or(was, d.Default), cmp.Or(is, d.Default)
			if was != is && (d.accepts == anyText || !strings.EqualFold(was, is)) {
				errs = append(errs, Invalid("%s is immutable; create another catalog in place of this one", cmp.Or(name, oldName)))
			}
		}
	}
	return errors.Join(errs...)
}

// CheckEffective refuses a name that each bound key which has it passes over, for an alias with another value.
func (b *Properties) CheckEffective(name string) error {
	winner := ""
	for _, g := range b.bound {
		if d, ok := g.declared(name); ok {
			var value string
			if winner, value = b.lookup(d.Key); d.prefix || value == b.values[name] {
				return nil
			}
		}
	}
	if winner == "" || !b.Has(name) {
		return nil
	}
	return Invalid("%s would have no effect, since %s takes precedence; set that, or remove it", name, winner)
}
