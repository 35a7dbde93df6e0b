package metadata

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/base/limit"
)

// Inflate is for the tests outside the package.
var Inflate = inflate

// RequireSame checks every getter, and the JSON.
func RequireSame(t testing.TB, want, got table.Metadata) {
	t.Helper()
	requireSameContent(t, want, got)
	require.True(t, got.Equals(want))
}

func requireSameContent(t testing.TB, want, got table.Metadata) {
	t.Helper()
	require.Equal(t, describe(t, want), describe(t, got))
	require.Equal(t, want.Snapshots(), append(want.Snapshots()[:0], got.Snapshots()...))
}

func describe(t testing.TB, m table.Metadata) string {
	all := []any{m, m.Version(), m.TableUUID(), m.Location(), m.LastUpdatedMillis(), m.LastColumnID(), m.Schemas(), m.CurrentSchema(),
		m.PartitionSpecs(),
		new(m.PartitionSpec()), m.LastPartitionSpecID(), m.CurrentSnapshot(), m.Ref(), maps.Collect(m.Refs()),
		slices.Collect(m.SnapshotLogs()), m.SortOrder(),
		m.SortOrders(), m.Properties(), slices.Collect(m.PreviousFiles()), m.NameMapping(), m.LastSequenceNumber(), m.NextRowID(),
		slices.Collect(m.Statistics()),
		slices.Collect(m.PartitionStatistics()), slices.Collect(m.EncryptionKeys()), m.SnapshotByID(-7), m.SnapshotByName("none")}
	for _, s := range m.Snapshots() {
		all = append(all, m.SnapshotByID(s.SnapshotID))
	}
	for _, name := range slices.Sorted(maps.Keys(maps.Collect(m.Refs()))) {
		all = append(all, m.SnapshotByName(name))
	}
	text, err := json.Marshal(all)
	require.NoError(t, err)
	return string(text)
}

// RequireSameParse returns whether the text is valid.
func RequireSameParse(t *testing.T, text string) bool {
	t.Helper()
	want, wantErr := func() (_ table.Metadata, err error) {
		defer errs.RefuseOnPanic(&err)
		return table.ParseMetadataString(text)
	}()
	got, err := ParseTable([]byte(text))
	if wantErr != nil {
		require.Error(t, err, "iceberg-go says %v to %s", wantErr, text)
		return false
	}
	require.NoError(t, err, text)
	requireSameContent(t, want, got)
	// To iceberg-go, a document of format v1 with no member "schema" does not equal itself.
	again, err := table.ParseMetadataString(text)
	require.NoError(t, err)
	require.Equal(t, again.Equals(want), got.Equals(want))
	return true
}

// author makes random changes to a table. Most are valid.
type author struct{ *rand.Rand }

func pick[T any](a author, choices ...T) T { return choices[a.IntN(len(choices))] }

func (a author) text() string {
	return pick(a, "", "7", "plain", `q"uote\`, "line\nbreak", "é€😀", "<&>", "operation", "\x7f")
}

func (a author) first(t testing.TB) *Document {
	order := table.UnsortedSortOrder
	if a.IntN(3) == 0 {
		order, _ = table.NewSortOrder(1,
			[]table.SortField{{SourceIDs: []int{1}, Transform: iceberg.IdentityTransform{}, Direction: table.SortASC,
				NullOrder: table.NullsFirst}})
	}
	meta, err := table.NewMetadata(iceberg.NewSchema(0, iceberg.NestedField{ID: 1, Name: "id", Type: iceberg.PrimitiveTypes.Int64}),
		nil, order,
		"s3://lake/t", iceberg.Properties{"format-version": pick(a, "1", "2", "2", "3"), table.MetadataPreviousVersionsMaxKey: "3"})
	require.NoError(t, err)
	d, err := Compose(meta)
	require.NoError(t, err)
	return d
}

func (a author) updates(m table.Metadata) (updates []table.Update) {
	known := []int64{404}
	for _, s := range m.Snapshots() {
		known = append(known, s.SnapshotID, s.SnapshotID)
	}
	sequence, rowID := m.LastSequenceNumber(), m.NextRowID()
	for range 1 + a.IntN(2) {
		switch ref := pick(a, "main", "main", "audit"); a.IntN(12) {
		case 0:
			updates = append(updates, table.NewRemoveSnapshotsUpdate([]int64{pick(a, known...)}, false))
		case 1:
			updates = append(updates, table.NewSetSnapshotRefUpdate(ref, pick(a, known...), table.BranchRef, 0, 0, a.IntN(2)))
		case 2:
			updates = append(updates, pick[table.Update](a, table.NewSetSnapshotRefUpdate("v1", pick(a, known...), table.TagRef, 9, 0, 0),
				table.NewRemoveSnapshotRefUpdate(ref)))
		case 3:
			updates = append(updates, pick[table.Update](a, table.NewSetPropertiesUpdate(iceberg.Properties{a.text(): a.text()}),
				table.NewRemovePropertiesUpdate([]string{a.text()})))
		case 4:
			id := m.LastColumnID() + 1
			added := iceberg.NestedField{ID: id, Name: fmt.Sprint(a.text(), "c", id), Type: iceberg.PrimitiveTypes.String}
			updates = append(updates, table.NewAddSchemaUpdate(iceberg.NewSchema(0, append(m.CurrentSchema().Fields(), added)...)),
				table.NewSetCurrentSchemaUpdate(-1))
		case 5:
			spec := iceberg.NewPartitionSpec(iceberg.PartitionField{SourceIDs: []int{1}, FieldID: 1000, Name: "b",
				Transform: iceberg.BucketTransform{NumBuckets: 4}})
			updates = append(updates,
				pick(a, []table.Update{table.NewAddPartitionSpecUpdate(&spec, false), table.NewSetDefaultSpecUpdate(-1)},
					[]table.Update{table.NewSetStatisticsUpdate(table.StatisticsFile{SnapshotID: pick(a, known...),
						StatisticsPath: "s3://lake/t/s", BlobMetadata: []table.BlobMetadata{}})},
					[]table.Update{table.NewUpgradeFormatVersionUpdate(min(m.Version()+1, 3))})...)
		default:
			s := &table.Snapshot{SnapshotID: pick(a, a.Int64(), a.Int64(), -a.Int64()), TimestampMs: m.LastUpdatedMillis() + a.Int64N(9),
				ManifestList:     "s3://lake/t/" + a.text() + ".avro",
				ParentSnapshotID: pick(a, nil, new(pick(a, known...))), SchemaID: pick(a, nil, new(0)),
				Summary: pick(a, nil, &table.Summary{Operation: table.OpAppend,
					Properties: iceberg.Properties{"k" + a.text(): a.text(), "added-records": "1"}})}
			if m.Version() > 1 {
				sequence++
				s.SequenceNumber = sequence
			} else if a.IntN(4) == 0 {
				s.ManifestList, s.ManifestLocations = "", pick(a, []string{}, []string{"a", a.text()})
			}
			if m.Version() > 2 {
				s.FirstRowID, s.AddedRows, rowID = new(rowID), new(int64(5)), rowID+5
			}
			updates = append(updates, table.NewAddSnapshotUpdate(s),
				table.NewSetSnapshotRefUpdate(ref, s.SnapshotID, table.BranchRef, 0, 0, 0))
		}
	}
	return updates
}

var clock = regexp.MustCompile(`"(last-updated|timestamp)-ms":\d+`)

// grow commits through our document and through iceberg-go's metadata, and checks that they agree.
func (a author) grow(t testing.TB, d *Document) *Document {
	native, err := d.native()
	require.NoError(t, err)
	updates := a.updates(d)
	want, wantErr := table.UpdateTableMetadata(native, updates, "s3://lake/t/base.json")
	viaGetters, gettersErr := table.UpdateTableMetadata(d, updates, "s3://lake/t/base.json")
	next, err := d.Revise("s3://lake/t/base.json", updates)
	if wantErr != nil {
		require.EqualError(t, gettersErr, wantErr.Error())
		require.ErrorContains(t, err, wantErr.Error())
		return d
	}
	require.NoError(t, gettersErr)
	require.NoError(t, err)
	timeless := func(m table.Metadata) string {
		text, err := json.Marshal(m)
		require.NoError(t, err)
		return clock.ReplaceAllString(string(text), "")
	}
	require.Equal(t, timeless(want), timeless(viaGetters))
	require.Equal(t, timeless(want), timeless(next))
	stored, err := next.native()
	require.NoError(t, err)
	RequireSame(t, stored, next)
	return next
}

func TestCommitsGiveWhatIcebergGosDo(t *testing.T) {
	snapshots := 0
	for seed := range uint64(25) {
		a := author{rand.New(rand.NewPCG(seed, 1))}
		d := a.first(t)
		for range 10 {
			d = a.grow(t, d)
		}
		require.NotNil(t, parsePlain(d.Text(), limit.Default.Depth), "what we write is read in one pass")
		snapshots += len(d.snapshots)
	}
	require.Greater(t, snapshots, 100)
}

var token = regexp.MustCompile(`"(\\.|[^"\\])*"|-?\d+|\w+|.`)

// spoil makes one small change to a document, mostly in its history.
func (a author) spoil(text string) string {
	tokens := token.FindAllString(text, -1)
	at := a.IntN(len(tokens))
	if start := slices.Index(tokens, `"snapshot-log"`); start > 0 && a.IntN(4) > 0 {
		at = start + a.IntN(len(tokens)-start)
	}
	switch old := tokens[at]; {
	case old == "{":
		tokens[at] += pick(a, ` `, `"x":1,`, `"x":"y",`, `"x":[{}],`, `"x":tru,`, `"x":,`, `"Summary":null,`, `"summary":{},`,
			`"summary":{"a":"b"},`, `"operation":"",`, `"manifests":["m"],`,
			`"snapshot-id":5,`, `"\u0073napshots":[],`, `"ſnapshot-id":5,`, `"first-row-id":-1,`, `"sequence-number":99,`,
			`"schema-id":null,`, `"key-id":"k",`)
	case old[0] == '"':
		tokens[at] = pick(a, `""`, "null", "1", strings.ToUpper(old), "\"\xff\"", "\"\t\"", `"\x"`, `"\ud800"`, `"`, "\r\n"+old+"\t",
			old[:len(old)-1]+`\u0041"`)
	case old[len(old)-1] <= '9' && old[len(old)-1] >= '0':
		tokens[at] = pick(a, "null", "0", "-0", "-1", "01", "1.0", "1e3", "- 1", "-", `"1"`, "9223372036854775807", "9223372036854775808",
			"-9223372036854775808",
			"18446744073709551617", " "+old+" ", pick(a, tokens...), old+"0", old[:len(old)-1])
	default:
		tokens[at] = pick(a, "", old+old, " "+old+"\n", old+",", old+"null,", "\x00"+old, old+"\x00", "]", "}")
	}
	return strings.Join(tokens, "")
}

func TestParserAgreesWithIcebergGos(t *testing.T) {
	var valid, plain, invalid int
	for seed := range uint64(12) {
		a := author{rand.New(rand.NewPCG(seed, 2))}
		d := a.first(t)
		for range 5 {
			d = a.grow(t, d)
		}
		for range 150 {
			switch text := a.spoil(d.Text()); {
			case !RequireSameParse(t, text):
				invalid++
			case parsePlain(text, limit.Default.Depth) != nil:
				plain++
			default:
				valid++
			}
		}
	}
	require.Greater(t, min(valid, plain, invalid), 50, "each way through the parser was taken")
}

func TestCommitKeepsASnapshotsUnknownFields(t *testing.T) {
	a := author{rand.New(rand.NewPCG(1, 3))}
	d := a.first(t)
	for len(d.snapshots) == 0 {
		d = a.grow(t, d)
	}
	d, err := ParseTable([]byte(strings.Replace(d.Text(), `"snapshots":[{`, `"snapshots":[{"key-id":"k","x":[{"y":true}],`, 1)))
	require.NoError(t, err)
	d, err = d.Revise("", []table.Update{table.NewSetPropertiesUpdate(iceberg.Properties{"a": "b"})})
	require.NoError(t, err)
	require.Contains(t, d.Text(), `"key-id":"k"`)
}

func TestCommitThatNobodyCouldReadIsRefused(t *testing.T) {
	d := author{rand.New(rand.NewPCG(1, 3))}.first(t)
	_, err := d.Revise("", []table.Update{table.NewAddSnapshotUpdate(&table.Snapshot{SnapshotID: 1, SequenceNumber: 1,
		TimestampMs: d.updated, FirstRowID: new(int64(0)), AddedRows: new(int64(0)),
		Summary: &table.Summary{Properties: iceberg.Properties{"operation": ""}}})})
	require.ErrorContains(t, err, "empty operation")
	_, err = d.Revise("",
		[]table.Update{table.NewSetStatisticsUpdate(table.StatisticsFile{StatisticsPath: "s", BlobMetadata: []table.BlobMetadata{{}}})})
	require.ErrorContains(t, err, "blob type")
}
