package jdbc

import (
	"cmp"
	"context"
	sqldriver "database/sql/driver"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/lakedial/lakedial/internal/sqldb"
)

type postgres struct {
	sqldb.Server
	settings     map[string]string
	keyPassword  string
	replyTimeout time.Duration
}

func newPostgres(a *sqldb.Address) (sqldb.Database, error) {
	s, err := a.Server("5432")
	if err != nil {
		return nil, err
	}
	connectTimeout := a.Duration("connectTimeout", time.Second, a.Duration("loginTimeout", time.Second, a.Duration("connect_timeout", time.Second, sqldb.DefaultConnectTimeout)))
	// Each is set, even to nothing, so that pgx does not take it from the environment or the home folder.
	settings := map[string]string{
		"host": strings.Join(s.Hosts, ","), "port": strings.Join(s.Ports, ","), "dbname": s.Name, "user": s.User, "password": "", "passfile": os.DevNull,
		"sslmode": postgresTLSMode(a), "sslrootcert": a.Take("sslrootcert"), "sslcert": a.Take("sslcert"), "sslkey": a.Take("sslkey"),
		"sslnegotiation":   cmp.Or(a.Choice("sslNegotiation", "postgres", "direct"), "postgres"),
		"channel_binding":  cmp.Or(a.Choice("channelBinding", "disable", "prefer", "require"), a.Choice("channel_binding", "disable", "prefer", "require"), "prefer"),
		"application_name": cmp.Or(a.Take("ApplicationName", "application_name"), "lakedial"),
		"connect_timeout":  strconv.Itoa(int(connectTimeout.Seconds())),
	}
	for setting, value := range map[string]string{"search_path": a.Take("currentSchema", "search_path"), "options": a.Take("options")} {
		if value != "" { // a pooler refuses these even when they are empty
			settings[setting] = value
		}
	}
	settings["target_session_attrs"] = map[string]string{
		"primary": "primary", "master": "primary", "secondary": "standby", "slave": "standby", "prefersecondary": "prefer-standby", "preferslave": "prefer-standby",
	}[a.Choice("targetServerType", "any", "primary", "preferprimary", "secondary", "prefersecondary", "master", "slave", "preferslave")]
	return &postgres{s, settings, a.Take("sslpassword"), a.Duration("socketTimeout", time.Second, sqldb.DefaultReplyTimeout)}, nil
}

func postgresTLSMode(a *sqldb.Address) string {
	mode, wanted := a.Choice("sslmode", "disable", "allow", "prefer", "require", "verify-ca", "verify-full"), a.Flag("ssl") == "true"
	factory := a.Choice("sslfactory", "org.postgresql.ssl.nonvalidatingfactory", "org.postgresql.ssl.defaultjavasslfactory", "org.postgresql.ssl.libpqfactory")
	switch {
	case mode != "":
		return mode
	case wanted && strings.HasSuffix(factory, "nonvalidatingfactory"):
		return "require"
	case wanted:
		return "verify-full"
	}
	return "prefer"
}

func (p *postgres) String() string { return "PostgreSQL at " + p.Server.String() }

func (p *postgres) Connector(readOnly bool) (sqldriver.Connector, error) {
	var text strings.Builder
	for name, value := range p.settings {
		if name == "target_session_attrs" && value == "" {
			if value = "any"; len(p.Hosts) > 1 && !readOnly { // a standby would show an old pointer
				value = "primary"
			}
		}
		fmt.Fprintf(&text, "%s='%s' ", name, strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(value))
	}
	config, err := pgx.ParseConfigWithOptions(text.String(), pgx.ParseConfigOptions{
		ParseConfigOptions: pgconn.ParseConfigOptions{GetSSLPassword: func(context.Context) string { return p.keyPassword }},
	})
	if err != nil {
		return nil, fmt.Errorf("check the port, and that sslrootcert, sslcert and sslkey name PEM files: %w", cmp.Or(errors.Unwrap(err), err))
	}
	config.Password = p.Password
	config.DefaultQueryExecMode = pgx.QueryExecModeExec // one round trip, and no prepared statement for a pooler to lose
	return stdlib.GetConnector(*config), nil
}

func (p *postgres) Traits() sqldb.Traits { return sqldb.Traits{ReplyTimeout: p.replyTimeout} }
