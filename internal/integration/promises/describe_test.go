package promises_test

import (
	"fmt"
	"go/types"
	"regexp"
	"slices"
	"strings"
)

const module = "github.com/lakedial/lakedial"

var private = regexp.MustCompile(`/(internal|examples|docs)(/|$)`)

// describer writes down what a program can rely on in a Go API. A type goes by its public name wherever it is defined,
// so moving it behind an alias changes no line. One of ours that has no public name is "opaque".
type describer struct {
	names map[*types.TypeName]string
	lines []string
}

// describe returns the lines of an API. Of a type's several public names, the one that released describes it under stays its name.
func describe(public []*types.Package, released []string) []string {
	d := &describer{names: map[*types.TypeName]string{}}
	var exported []types.Object
	for _, pkg := range public {
		d.add(pkg.Name(), "package %s", pkg.Path())
		for _, name := range pkg.Scope().Names() {
			if object := pkg.Scope().Lookup(name); object.Exported() {
				exported = append(exported, object)
			}
		}
	}
	claim := func(object types.Object) int {
		described := func(line string) bool { return strings.HasPrefix(line, qualified(object)+": type") }
		if slices.ContainsFunc(released, described) {
			return 0
		}
		if name, ok := object.(*types.TypeName); ok && !name.IsAlias() {
			return 1
		}
		return 2
	}
	slices.SortStableFunc(exported, func(a, b types.Object) int { return claim(a) - claim(b) })
	for _, object := range exported {
		if named := ourType(object); named != nil && d.names[named.Obj()] == "" {
			d.names[named.Obj()] = qualified(object)
		}
	}
	for _, object := range exported {
		d.object(object)
	}
	slices.Sort(d.lines)
	return d.lines
}

func qualified(object types.Object) string { return object.Pkg().Name() + "." + object.Name() }

func isOurs(named *types.Named) bool {
	return named.Obj().Pkg() != nil && strings.HasPrefix(named.Obj().Pkg().Path()+"/", module+"/")
}

// ourType returns the type of this module that object names, or nil.
func ourType(object types.Object) *types.Named {
	_, isType := object.(*types.TypeName)
	named, isNamed := types.Unalias(object.Type()).(*types.Named)
	if !isType || !isNamed || !isOurs(named) || named.TypeArgs().Len() > 0 {
		return nil
	}
	return named
}

func (d *describer) add(name, format string, args ...any) {
	d.lines = append(d.lines, name+": "+fmt.Sprintf(format, args...))
}

func (d *describer) object(object types.Object) {
	name := qualified(object)
	switch object := object.(type) {
	case *types.Const:
		d.add(name, "const %s = %s", d.spell(object.Type()), object.Val().ExactString())
	case *types.Var:
		d.add(name, "var %s", d.spell(object.Type()))
	case *types.Func:
		d.add(name, "%s", d.spell(object.Type()))
	case *types.TypeName:
		if named := ourType(object); named != nil && d.names[named.Obj()] == name {
			d.definition(name, named)
			return
		}
		d.add(name, "alias of %s", d.spell(object.Type()))
	}
}

func (d *describer) definition(name string, named *types.Named) {
	head := "type" + d.typeParameters(named.TypeParams())
	switch underlying := named.Underlying().(type) {
	case *types.Struct:
		d.add(name, "%s struct", head)
		if types.Comparable(named) {
			d.add(name, "comparable")
		}
		d.fields(name, named)
	case *types.Interface:
		if !underlying.IsMethodSet() {
			d.add(name, "%s %s", head, d.spell(underlying))
			break
		}
		d.add(name, "%s interface", head)
		d.implementers(name, underlying)
	default:
		d.add(name, "%s %s", head, d.spell(underlying))
	}
	d.methods(name, named)
}

// implementers puts all methods of an interface that others can implement on one line, which a new method breaks.
func (d *describer) implementers(name string, of *types.Interface) {
	var methods []string
	for method := range of.Methods() {
		if !method.Exported() {
			return
		}
		methods = append(methods, method.Name())
	}
	d.add(name, "implemented by {%s}", strings.Join(methods, ", "))
}

func (d *describer) methods(name string, named *types.Named) {
	ofValue, all := types.NewMethodSet(named), types.NewMethodSet(types.NewPointer(named))
	if types.IsInterface(named) {
		all = ofValue
	}
	for selection := range all.Methods() {
		method, kind := selection.Obj(), "method"
		if ofValue.Lookup(method.Pkg(), method.Name()) == nil {
			kind = "pointer method"
		}
		if method.Exported() {
			d.add(name+"."+method.Name(), "%s %s", kind, d.signature(selection.Type().(*types.Signature)))
		}
	}
}

// fields tells a promoted field from the struct's own, which a literal can set.
func (d *describer) fields(name string, named *types.Named) {
	for _, candidate := range slices.Compact(slices.Sorted(slices.Values(fieldNames(named, map[*types.Struct]bool{})))) {
		object, path, _ := types.LookupFieldOrMethod(named, true, nil, candidate)
		field, ok := object.(*types.Var)
		if !ok {
			continue
		}
		kind := "field"
		if len(path) > 1 {
			kind = "promoted field"
		}
		d.add(name+"."+candidate, "%s %s", kind, d.spell(field.Type()))
	}
}

// fieldNames returns the exported fields of a struct and of all that it embeds.
func fieldNames(t types.Type, seen map[*types.Struct]bool) (names []string) {
	if pointer, ok := t.Underlying().(*types.Pointer); ok {
		t = pointer.Elem()
	}
	s, ok := t.Underlying().(*types.Struct)
	if !ok || seen[s] {
		return nil
	}
	seen[s] = true
	for field := range s.Fields() {
		if field.Exported() {
			names = append(names, field.Name())
		}
		if field.Embedded() {
			names = append(names, fieldNames(field.Type(), seen)...)
		}
	}
	return names
}

// spell leaves out the names of parameters and of type parameters, which no caller depends on.
func (d *describer) spell(t types.Type) string {
	var parts []string
	switch t := types.Unalias(t).(type) {
	case *types.Named:
		return d.named(t)
	case *types.Basic:
		return types.Typ[t.Kind()].Name()
	case *types.TypeParam:
		return fmt.Sprintf("$%d", t.Index())
	case *types.Pointer:
		return "*" + d.spell(t.Elem())
	case *types.Slice:
		return "[]" + d.spell(t.Elem())
	case *types.Array:
		return fmt.Sprintf("[%d]%s", t.Len(), d.spell(t.Elem()))
	case *types.Map:
		return "map[" + d.spell(t.Key()) + "]" + d.spell(t.Elem())
	case *types.Chan:
		return map[types.ChanDir]string{types.SendRecv: "chan ", types.SendOnly: "chan<- ", types.RecvOnly: "<-chan "}[t.Dir()] +
			d.spell(t.Elem())
	case *types.Signature:
		return "func" + d.typeParameters(t.TypeParams()) + d.signature(t)
	case *types.Struct:
		for field := range t.Fields() {
			parts = append(parts, field.Name()+" "+d.spell(field.Type()))
		}
		return "struct{" + strings.Join(parts, "; ") + "}"
	case *types.Interface:
		if !t.IsMethodSet() {
			return t.String()
		}
		for method := range t.Methods() {
			parts = append(parts, method.Name()+d.signature(method.Signature()))
		}
		return "interface{" + strings.Join(parts, "; ") + "}"
	default:
		return t.String()
	}
}

func (d *describer) named(t *types.Named) string {
	name := d.names[t.Obj()]
	switch {
	case name != "":
	case isOurs(t):
		return "opaque"
	case t.Obj().Pkg() == nil:
		name = t.Obj().Name()
	default:
		name = t.Obj().Pkg().Path() + "." + t.Obj().Name()
	}
	var arguments []string
	for argument := range t.TypeArgs().Types() {
		arguments = append(arguments, d.spell(argument))
	}
	return name + bracketed(arguments)
}

func (d *describer) typeParameters(list *types.TypeParamList) string {
	var constraints []string
	for parameter := range list.TypeParams() {
		constraints = append(constraints, d.spell(parameter)+" "+d.spell(parameter.Constraint()))
	}
	return bracketed(constraints)
}

func bracketed(list []string) string {
	if len(list) == 0 {
		return ""
	}
	return "[" + strings.Join(list, ", ") + "]"
}

func (d *describer) signature(s *types.Signature) string {
	parameters, results := d.tuple(s.Params()), d.tuple(s.Results())
	if last := len(parameters) - 1; s.Variadic() {
		parameters[last] = "..." + strings.TrimPrefix(parameters[last], "[]")
	}
	text := "(" + strings.Join(parameters, ", ") + ")"
	switch len(results) {
	case 0:
		return text
	case 1:
		return text + " " + results[0]
	}
	return text + " (" + strings.Join(results, ", ") + ")"
}

func (d *describer) tuple(tuple *types.Tuple) (spelled []string) {
	for variable := range tuple.Variables() {
		spelled = append(spelled, d.spell(variable.Type()))
	}
	return spelled
}
