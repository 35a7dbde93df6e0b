package backend

// DeltaInfo is catalog.DeltaInfo.
type DeltaInfo struct {
	ID                                 string
	MinReaderVersion, MinWriterVersion int
	ReaderFeatures, WriterFeatures     []string
	SchemaJSON                         string
}

// HudiInfo is catalog.HudiInfo.
type HudiInfo struct {
	Type            string
	TableVersion    int
	Instant, Action string
	OrderingKeys    []string
	BaseFileFormat  string
}
