package main

import (
	"bufio"
	"cmp"
	"crypto/sha256"
	"fmt"
	"hash"
	"io"
	"math"
	"os"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// source cuts a file into batches.
type source struct {
	name    string
	lines   *bufio.Scanner
	line    int
	digest  hash.Hash // of the lines so far
	builder *array.RecordBuilder
}

func newSource(file *os.File, schema *iceberg.Schema) (*source, error) {
	columns, err := table.SchemaToArrowSchema(schema, nil, false, false)
	if err != nil {
		return nil, err
	}
	lines := bufio.NewScanner(transform.NewReader(file, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(nil, math.MaxInt32)
	return &source{name: file.Name(), lines: lines, digest: sha256.New(),
		builder: array.NewRecordBuilder(memory.DefaultAllocator, columns)}, nil
}

func (s *source) scan() (text string, more bool) {
	if !s.lines.Scan() {
		return "", false
	}
	s.line++
	text = strings.TrimSpace(s.lines.Text())
	fmt.Fprintln(s.digest, text)
	return text, true
}

// position has a digest, so that another file of the same name is not taken for the rest of this one.
func (s *source) position() string { return fmt.Sprintf("%d %.8x", s.line, s.digest.Sum(nil)) }

func (s *source) skipTo(position string) error {
	var line int
	_, _ = fmt.Sscan(position, &line)
	for more := true; more && s.line < line; {
		_, more = s.scan()
	}
	if err := s.lines.Err(); err != nil || s.position() == position {
		return err
	}
	return fmt.Errorf("the first %d lines of %s are not the ones that were loaded; put those back, "+
		"or load all of it again under a new -writer", line, s.name)
}

// next returns io.EOF once there are no more rows.
func (s *source) next(size int) (array.RecordReader, error) {
	for rows := 0; rows < size; {
		text, more := s.scan()
		if !more {
			break
		} else if text == "" {
			continue
		}
		if err := appendRow(s.builder, text); err != nil {
			return nil, fmt.Errorf("%s, line %d: %w; mend it and run again", s.name, s.line, err)
		}
		rows++
	}
	record := s.builder.NewRecordBatch()
	defer record.Release()
	if err := s.lines.Err(); err != nil || record.NumRows() == 0 {
		return nil, cmp.Or(err, io.EOF)
	}
	return array.NewRecordReader(record.Schema(), []arrow.RecordBatch{record})
}
