package conformance

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"

	"github.com/lakedial/lakedial/catalog"
)

const writerVariable = "LAKEDIAL_TEST_WRITER"

// process returns the test's own program, set to run a job.
func (s *session) process(j job) (*exec.Cmd, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	encoded, err := json.Marshal(j)
	writer := exec.CommandContext(s.ctx, self, "-test.run=^$")
	writer.Env = append(os.Environ(), writerVariable+"="+string(encoded))
	return writer, err
}

func (s *session) runApart(j job) error {
	writer, err := s.process(j)
	if err != nil {
		return err
	}
	if output, err := writer.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, output)
	}
	return nil
}

func runWriter(encoded string) (exitCode int) {
	var (
		j job
		c catalog.Catalog
	)
	err := json.Unmarshal([]byte(encoded), &j)
	switch {
	case err != nil:
	case j.Opens > 0:
		err = j.reopen(context.Background())
	default:
		if c, err = catalog.Open(j.Block); err == nil {
			err = errors.Join(j.run(context.Background(), c), c.Close())
		}
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return 0
}
