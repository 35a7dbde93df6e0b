package federation

import (
	"context"
	"errors"
	"fmt"

	"github.com/lakedial/lakedial/internal/base/config"
	"github.com/lakedial/lakedial/internal/wire/dorissql"
)

// Exec runs Apache Doris's statements about catalogs, with semicolons between them:
//
//	CREATE CATALOG [IF NOT EXISTS] name [COMMENT 'text'] PROPERTIES ('key' = 'value', ...)
//	ALTER CATALOG name SET PROPERTIES ('key' = 'value', ...) | MODIFY COMMENT 'text' | RENAME name
//	DROP CATALOG [IF EXISTS] name
//	REFRESH CATALOG name
//
// It reads the text as [catalog.ParseStatement] does, and runs nothing unless all of it is well formed. It stops at the
// first statement that fails, whose line is in the error; those before it have applied.
func (r *Registry) Exec(ctx context.Context, sql string) error {
	script, err := dorissql.ParseScript(sql)
	if err != nil {
		return config.Invalid("parse statements: %w", err)
	}
	for _, s := range script {
		if err := r.exec(ctx, s); err != nil {
			return fmt.Errorf("line %d: %w", s.Line, err)
		}
	}
	return nil
}

func (r *Registry) exec(ctx context.Context, s dorissql.Statement) error {
	switch s.Verb {
	case dorissql.CreateCatalog:
		return r.Create(ctx, s.Name, s.Properties, func(c *creation) { *c = creation{s.Comment, s.IfNotExists} })
	case dorissql.SetProperties:
		return r.Alter(ctx, s.Name, SetProperties(s.Properties))
	case dorissql.SetComment:
		return r.Alter(ctx, s.Name, SetComment(s.Comment))
	case dorissql.RenameCatalog:
		return r.Alter(ctx, s.Name, Rename(s.NewName))
	case dorissql.RefreshCatalog: // Doris's invalid_cache=false would keep some caches, which only saves work
		return r.Refresh(ctx, s.Name)
	}
	if err := r.Drop(ctx, s.Name); !s.IfExists || !errors.Is(err, ErrNoSuchCatalog) {
		return err
	}
	return nil
}
