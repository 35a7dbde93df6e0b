package datafile

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"math"
	"strconv"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/puffin"
	"github.com/apache/iceberg-go/table/dv"

	"github.com/lakedial/lakedial/internal/fileio"
)

func writeVectors(w *workers, out *output, deletions []deletion) (files []iceberg.DataFile, _ error) {
	p := properties{all: out.props}
	fileBytes := p.number("write.delete.target-file-size-bytes", 64<<20, 1, math.MaxInt)
	if p.err != nil {
		return nil, p.err
	}
	for len(files) < len(deletions) {
		to := out.create("", "-deletes.puffin")
		written, err := writePuffin(to, deletions[len(files):], int64(fileBytes))
		if err != nil {
			w.stop()
			to.abandon()
			return nil, fileio.PathError("write", to.location, err)
		}
		if err := w.failure(); err != nil {
			return nil, err
		}
		files = append(files, written...)
	}
	return files, nil
}

// writePuffin writes the first few vectors, until the file has its size.
func writePuffin(to *sink, deletions []deletion, fileBytes int64) ([]iceberg.DataFile, error) {
	const mostVectors = 10000 // a reader may parse the whole footer for one of them
	const positionID = math.MaxInt32 - 2
	file, err := puffin.NewWriter(to)
	if err != nil {
		return nil, err
	}
	var blobs []puffin.BlobMetadata
	for _, d := range deletions {
		content, err := frameVector(d.Positions)
		if err != nil {
			return nil, err
		}
		blob, err := file.AddBlob(puffin.BlobMetadataInput{
			Type: puffin.BlobTypeDeletionVector, SnapshotID: -1, SequenceNumber: -1, Fields: []int32{positionID},
			Properties: map[string]string{
				"referenced-data-file": d.File.FilePath(), "cardinality": strconv.FormatUint(d.Positions.GetCardinality(), 10),
			},
		}, content)
		if err != nil {
			return nil, err
		}
		if blobs = append(blobs, blob); to.size >= fileBytes || len(blobs) == mostVectors {
			break
		}
	}
	if err := file.Finish(); err != nil {
		return nil, err
	}
	files := make([]iceberg.DataFile, len(blobs))
	for i, blob := range blobs {
		d := deletions[i]
		rows := int64(d.Positions.GetCardinality()) //nolint:gosec // no position is above MaxInt64
		b, err := d.describe(iceberg.EntryContentPosDeletes, to.location, iceberg.PuffinFile, rows, to.size)
		if err != nil {
			return nil, err
		}
		files[i] = b.ReferencedDataFile(d.File.FilePath()).ContentOffset(blob.Offset).ContentSizeInBytes(blob.Length).Build()
	}
	return files, to.close()
}

// frameVector gives Puffin's deletion-vector-v1: a length, a magic number, the bitmap, and a checksum of the last two.
func frameVector(positions *roaring64.Bitmap) ([]byte, error) {
	packed := positions.Clone()
	packed.RunOptimize()
	b := bytes.NewBuffer(binary.LittleEndian.AppendUint32(make([]byte, 4), dv.DVMagicNumber))
	if _, err := packed.WriteTo(b); err != nil {
		return nil, err
	}
	framed := b.Bytes()
	binary.BigEndian.PutUint32(framed, uint32(len(framed)-4)) //nolint:gosec // a file has too few rows for 4 GiB of bitmap
	return binary.BigEndian.AppendUint32(framed, crc32.ChecksumIEEE(framed[4:])), nil
}
