package ingest_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/catalog/ingest"
	"github.com/lakedial/lakedial/internal/testing/conformance"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

// makeRequired goes through iceberg-go, which does not look at the rows.
func (x *rig) makeRequired(path ...string) {
	tx := x.table().NewTransaction()
	required := table.ColumnUpdate{Required: iceberg.Optional[bool]{Val: true, Valid: true}}
	err := tx.UpdateSchema(true, true).UpdateColumn(path, required).Commit()
	assert.NoError(x, errors.Join(err, second(tx.Commit(x.ctx))))
}

func (x *rig) addColumn(name string, typ iceberg.Type) {
	x.change(func(tx *catalog.Tx) error {
		return tx.UpdateSchema(true, false).AddColumn([]string{name}, typ, "", false, nil).Commit()
	})
}

func point(required bool) iceberg.Type {
	return &iceberg.StructType{FieldList: []iceberg.NestedField{{ID: 9, Name: "n", Type: iceberg.PrimitiveTypes.Int64, Required: required}}}
}

func TestAnotherTablesFieldIDsAreRefused(t *testing.T) {
	x, text := newRig(t, nil), iceberg.PrimitiveTypes.String
	x.addColumn("city", text)
	send := func(second, third string) error {
		schema, err := table.SchemaToArrowSchema(iceberg.NewSchema(0, testkit.Schema().Field(0),
			iceberg.NestedField{ID: 2, Name: second, Type: text}, iceberg.NestedField{ID: 3, Name: third, Type: text}), nil, true, false)
		require.NoError(t, err)
		_, err = x.a.Append(x.ctx,
			ingest.Batch{Records: array.NewJSONReader(strings.NewReader(`{"id":1,"region":"eu","city":"Oslo"}`), schema)})
		return err
	}
	require.ErrorContains(t, send("city", "region"), `column region has the field id 3, which in the table is "city"`)
	require.NoError(t, send("region", "city"))
	x.holds(1)
}

func TestNullInARequiredColumnIsRefusedAtAnyDepth(t *testing.T) {
	x := newRig(t, nil)
	x.addColumn("s", point(true))
	x.addColumn("l", &iceberg.ListType{ElementID: 8, Element: point(true)})
	x.addColumn("m", &iceberg.MapType{KeyID: 7, KeyType: iceberg.PrimitiveTypes.String, ValueID: 8, ValueType: point(true)})
	x.makeRequired("id")
	const sound = `{"id":1} {"id":2,"s":{"n":1},"l":[null,{"n":1}],"m":[{"key":"k","value":{"n":1}}]} {"id":3,"l":[]}`
	for column, line := range map[string]string{
		"id": `{"id":null}`, "s.n": `{"id":4,"s":{"n":null}}`, "l.element.n": `{"id":4,"l":[null,{"n":null}]}`,
		"m.value.n": `{"id":4,"m":[{"key":"k","value":{"n":null}}]}`,
	} {
		require.ErrorContains(t, second(x.a.Append(x.ctx, ingest.Batch{Records: x.rows(sound + line)})),
			"the column "+column+" is required")
	}
	x.append(ingest.Batch{Records: x.rows(sound)})
	x.holds(1, 2, 3)
}

func TestColumnThatBecomesRequiredTakesNoNull(t *testing.T) {
	x := newRig(t, nil)
	x.addColumn("s", point(false))
	_, err := x.a.Append(conformance.Delay(func() {
		x.makeRequired("s", "n")
	}).In(x.ctx), ingest.Batch{Records: x.rows(`{"id":1,"s":{"n":null}}`)})
	require.ErrorContains(t, err, "s.n became required")

	_, err = x.a.Append(conformance.Delay(func() { x.addColumn("t", point(true)) }).In(x.ctx), ingest.Batch{Records: x.rows(`{"id":2}`)})
	require.NoError(t, err, "t.n is required only where there is a t")

	lost := &conformance.Fault{Intercept: func(func() error) error {
		x.makeRequired("region")
		return conformance.ErrCut
	}}
	_, err = x.a.Append(lost.In(x.ctx), ingest.Batch{Records: x.rows(`{"id":3}`)})
	require.ErrorContains(t, err, "region became required")
	require.NotErrorIs(t, err, catalog.ErrCommitStateUnknown)
	require.Equal(t, []int64{2}, testkit.Rows(t, x.table()))
}
