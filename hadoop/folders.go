package hadoop

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"slices"
	"strings"

	"github.com/apache/iceberg-go"
	ice "github.com/apache/iceberg-go/catalog"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/fileio"
	"github.com/lakedial/lakedial/internal/format/iceberg/versionhint"
)

// folder is where the namespace or the table with these levels lies. Names are folders as they are, as in Java.
func (s *store) folder(levels []string) (string, error) {
	for _, level := range levels {
		if strings.ContainsAny(level, `/\`) {
			return "", fmt.Errorf("%w: a hadoop catalog's names are folders, so %q cannot be one", ice.ErrInvalidIdentifier, level)
		}
	}
	return fileio.Join(s.env.Warehouse, levels...), nil
}

// TableLocation implements backend.NumberedFolder.
func (s *store) TableLocation(key backend.Key) (string, error) { return s.folder(key.Levels()) }

func (s *store) metadataDir(key backend.Key) (versionhint.Dir, error) {
	folder, err := s.TableLocation(key)
	return versionhint.Of(s.files, folder), err
}

type kind int

const (
	namespace kind = iota
	ownTable
	otherCatalogsTable // one that a catalog service wrote, and that has no hint to load it by
)

func (s *store) kindOf(ctx context.Context, folder string) (kind, error) {
	dir := versionhint.Of(s.files, folder)
	if current, err := dir.Current(ctx); err != nil || current.Path != "" {
		return ownTable, err
	}
	if others, err := dir.Unnumbered(ctx); err != nil || len(others) > 0 {
		return otherCatalogsTable, err
	}
	return namespace, nil
}

// outsideTables returns the folder of ns, and gives unless if that is a table or lies inside one.
func (s *store) outsideTables(ctx context.Context, ns backend.Namespace, unless error) (string, error) {
	folder, err := s.folder(ns)
	if err != nil {
		return "", err
	}
	for depth := 1; depth <= len(ns); depth++ {
		switch found, err := s.kindOf(ctx, fileio.Join(s.env.Warehouse, ns[:depth]...)); {
		case err != nil:
			return "", err
		case found != namespace:
			return "", errs.Errorf(unless, "%s is a table, not a namespace", ns[:depth])
		}
	}
	return folder, nil
}

// NamespaceLocation implements backend.PointerStore.
func (s *store) NamespaceLocation(ctx context.Context, ns backend.Namespace) (string, error) {
	folder, err := s.outsideTables(ctx, ns, ice.ErrNoSuchNamespace)
	if err != nil || len(ns) == 0 {
		return folder, err
	}
	exists, err := s.files.IsDir(ctx, folder)
	if err == nil && !exists {
		err = fmt.Errorf("%w: %s", ice.ErrNoSuchNamespace, ns)
	}
	return folder, err
}

// children returns the folders in a namespace that are of one kind, in order.
func (s *store) children(ctx context.Context, ns backend.Namespace, wanted kind) ([]string, error) {
	folder, err := s.NamespaceLocation(ctx, ns)
	if err != nil {
		return nil, err
	}
	return s.subfoldersThat(ctx, folder, func(ctx context.Context, folder string) (bool, error) {
		found, err := s.kindOf(ctx, folder)
		return found == wanted, err
	})
}

// subfoldersThat returns the names of those that pass a test, in order.
func (s *store) subfoldersThat(ctx context.Context, folder string, test func(context.Context, string) (bool, error)) ([]string, error) {
	names, err := s.subfolders(ctx, folder)
	if err != nil {
		return nil, err
	}
	err = fileio.InParallel(ctx, names, func(ctx context.Context, i int, name string) error {
		passes, err := test(ctx, fileio.Join(folder, name))
		if errors.Is(err, errs.ErrPermissionDenied) { // such as lost+found
			s.env.Logger.WarnContext(ctx, "a folder that cannot be read is left out of the listing", "error", err)
			passes, err = false, nil
		}
		if !passes {
			names[i] = ""
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" }), nil
}

// subfolders leaves out the escaped twin of a folder such as "my table": iceberg-go writes its data files there.
func (s *store) subfolders(ctx context.Context, folder string) (names []string, _ error) {
	twins := map[string]bool{}
	for file, err := range s.files.List(ctx, folder, "") {
		if err != nil {
			return nil, err
		}
		if name := file.Name(); file.Dir {
			names = append(names, name)
			if twin := escaped(name); twin != name {
				twins[twin] = true
			}
		}
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return twins[name] }), nil
}

// List implements backend.PointerStore.
func (s *store) List(ctx context.Context, ns backend.Namespace) iter.Seq2[backend.Entry, error] {
	return backend.Each(func() (entries []backend.Entry, _ error) {
		names, err := s.children(ctx, ns, ownTable)
		for _, name := range names {
			entries = append(entries, backend.Entry{Name: name, Format: backend.IcebergTable})
		}
		return entries, err
	})
}

// ListNamespaces implements driver.Namespaces.
func (s *store) ListNamespaces(ctx context.Context, parent backend.Namespace) ([]string, error) {
	return s.children(ctx, parent, namespace)
}

// LoadNamespace implements driver.Namespaces.
func (s *store) LoadNamespace(ctx context.Context, ns backend.Namespace) (iceberg.Properties, error) {
	folder, err := s.NamespaceLocation(ctx, ns)
	if err != nil {
		return nil, err
	}
	return iceberg.Properties{"location": folder}, nil
}

// CreateNamespace implements driver.Namespaces.
func (s *store) CreateNamespace(ctx context.Context, ns backend.Namespace, _ iceberg.Properties) error {
	folder, err := s.outsideTables(ctx, ns, ice.ErrTableAlreadyExists)
	if err != nil {
		return err
	}
	if err = s.files.MakeDir(ctx, folder); errors.Is(err, fs.ErrExist) {
		return ice.ErrNamespaceAlreadyExists
	}
	return err
}

// UpdateNamespace implements driver.Namespaces.
func (s *store) UpdateNamespace(context.Context, backend.Namespace, []string, iceberg.Properties) ([]string, error) {
	return nil, errors.ErrUnsupported
}

// DropNamespace implements driver.Namespaces.
func (s *store) DropNamespace(ctx context.Context, ns backend.Namespace) error {
	folder, err := s.NamespaceLocation(ctx, ns)
	if err != nil {
		return err
	}
	if err = s.files.RemoveDir(ctx, folder); errors.Is(err, fileio.ErrNotEmpty) {
		return fmt.Errorf("%w: %s holds files or folders", ice.ErrNamespaceNotEmpty, folder)
	}
	if twin := escaped(folder); err == nil && twin != folder {
		if err := s.prune(ctx, twin); err != nil {
			s.env.Logger.WarnContext(ctx, "empty folders were left behind", "namespace", ns.String(), "error", err)
		}
	}
	return err
}

// checkVacant refuses a new table whose folder is a namespace in use, or another catalog's table.
func (s *store) checkVacant(ctx context.Context, key backend.Key, dir versionhint.Dir) error {
	others, err := dir.Unnumbered(ctx)
	if err != nil {
		return err
	}
	if len(others) > 0 {
		return errs.Errorf(ice.ErrTableAlreadyExists, "its folder holds a table of another catalog, such as %s", others[0])
	}
	folder := strings.TrimSuffix(dir.Path, "/metadata")
	names, err := s.subfolders(ctx, folder)
	if err != nil {
		return err
	}
	inUse := func(what string) error {
		return errs.Errorf(ice.ErrNamespaceAlreadyExists, "%s is a namespace that holds %s, so it cannot be a table", key, what)
	}
	for _, name := range names {
		if name != "data" && name != "metadata" { // a staged table has written to those already
			return inUse(name)
		}
		for file, err := range s.files.Walk(ctx, fileio.Join(folder, name)) {
			if err != nil {
				return err
			}
			if versionhint.IsMetadataFile(file.Path) && file.Path != fileio.Join(dir.Path, file.Name()) {
				return inUse(file.Path)
			}
		}
	}
	return nil
}
