package glue

import (
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/glue/types"

	"github.com/lakedial/lakedial/internal/backend/metastore"
)

func (e *entry) record() *metastore.Table {
	t := &metastore.Table{Name: e.name, Database: e.database, Owner: aws.ToString(e.Owner), Type: aws.ToString(e.TableType),
		Storage: storageRecord(e.StorageDescriptor), PartitionKeys: columnRecords(e.PartitionKeys), Parameters: e.input().Parameters,
		OriginalText: aws.ToString(e.ViewOriginalText), ExpandedText: aws.ToString(e.ViewExpandedText)}
	if e.location() != "" && !t.IsView() { // Glue moves no folder, whatever type a writer gave
		t.Type = metastore.ExternalTable
	}
	return t
}

func storageRecord(sd *types.StorageDescriptor) *metastore.Storage {
	if sd == nil {
		return nil
	}
	s := &metastore.Storage{Columns: columnRecords(sd.Columns), Location: aws.ToString(sd.Location), InputFormat: aws.ToString(sd.InputFormat),
		OutputFormat: aws.ToString(sd.OutputFormat), Buckets: sd.NumberOfBuckets, BucketColumns: sd.BucketColumns, Parameters: sd.Parameters}
	if sd.SerdeInfo != nil {
		s.SerDe = &metastore.SerDe{Library: aws.ToString(sd.SerdeInfo.SerializationLibrary), Parameters: sd.SerdeInfo.Parameters}
	}
	for _, order := range sd.SortColumns {
		s.SortColumns = append(s.SortColumns, metastore.SortColumn{Name: aws.ToString(order.Column)})
	}
	return s
}

func columnRecords(columns []types.Column) (records []metastore.Column) {
	for _, c := range columns {
		records = append(records, metastore.Column{Name: aws.ToString(c.Name), Type: aws.ToString(c.Type), Comment: aws.ToString(c.Comment)})
	}
	return records
}

// hiveInput is a new external table.
func hiveInput(t *metastore.Table) *types.TableInput {
	s := t.Storage
	return &types.TableInput{TableType: &t.Type, Parameters: t.Parameters, PartitionKeys: hiveColumns(t.PartitionKeys),
		StorageDescriptor: &types.StorageDescriptor{Columns: hiveColumns(s.Columns), Location: &s.Location, InputFormat: &s.InputFormat, OutputFormat: &s.OutputFormat,
			NumberOfBuckets: s.Buckets, SerdeInfo: &types.SerDeInfo{SerializationLibrary: &s.SerDe.Library, Parameters: s.SerDe.Parameters}}}
}

func hiveColumns(records []metastore.Column) []types.Column {
	columns := make([]types.Column, len(records))
	for i, c := range records {
		columns[i] = types.Column{Name: folded(c.Name), Type: &c.Type, Comment: text(line(c.Comment))}
	}
	return columns
}
