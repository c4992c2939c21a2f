package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"
)

// Markdown would read these as markup. Inside code it does not, but for a bar in a table.
var escapes = strings.NewReplacer("<", "&lt;", "*", `\*`, "[", `\[`)

type page struct {
	strings.Builder
	name protoreflect.FullName
}

func isOurs(file protoreflect.FileDescriptor) bool { return strings.HasPrefix(file.Path(), "ixward/") }

// pageName is agent.v1.md for ixward.agent.v1.
func pageName(name protoreflect.FullName) string {
	return strings.TrimPrefix(string(name), "ixward.") + ".md"
}

// render puts a package's services first, and then its types, in the order of their files.
func render(files []protoreflect.FileDescriptor) string {
	slices.SortFunc(files, func(a, b protoreflect.FileDescriptor) int { return cmp.Compare(a.Path(), b.Path()) })
	p := &page{name: files[0].Package()}
	p.line("# %s\n\n`make generate` writes this page from `proto/`. [The API](../api.md) says how to call it.", p.name)
	for _, file := range files {
		for index := range file.Services().Len() {
			p.service(file.Services().Get(index))
		}
	}
	for _, file := range files {
		if file.Messages().Len()+file.Enums().Len() > 0 {
			p.line("\n## Types in [%s](../../proto/%s)", file.Path()[strings.LastIndex(file.Path(), "/")+1:], file.Path())
			p.types(file.Messages(), file.Enums())
		}
	}
	return p.String()
}

func (p *page) line(format string, arguments ...any) { fmt.Fprintf(p, format+"\n", arguments...) }

func (p *page) heading(level string, of protoreflect.Descriptor) {
	p.line("\n%s %s", level, shortName(of))
	if text := comment(of); text != "" {
		p.line("\n%s", text)
	}
}

func (p *page) table(columns ...string) {
	p.line("\n| %s |\n%s|", strings.Join(columns, " | "), strings.Repeat("|---", len(columns)))
}

func (p *page) row(cells ...string) {
	oneLine := strings.NewReplacer("\n\n", " ", "\n", " ", "|", `\|`)
	for _, cell := range cells {
		fmt.Fprint(p, strings.TrimRight("| "+oneLine.Replace(cell), " ")+" ")
	}
	p.line("|")
}

func (p *page) service(service protoreflect.ServiceDescriptor) {
	p.heading("##", service)
	p.table("Method", "Takes", "Gives", "Does")
	for index := range service.Methods().Len() {
		method := service.Methods().Get(index)
		p.row("`"+string(method.Name())+"`", p.payload(method.Input(), method.IsStreamingClient()),
			p.payload(method.Output(), method.IsStreamingServer()), comment(method))
	}
}

// payload leaves the method's name out of its messages' names.
func (p *page) payload(message protoreflect.MessageDescriptor, isStream bool) string {
	text := shortName(message)
	for _, kind := range []string{"Request", "Response"} {
		if strings.HasSuffix(text, kind) {
			text = strings.ToLower(kind)
		}
	}
	if text = p.link(text, message); isBare(message) {
		text = "`{}`"
	}
	if isStream {
		return "stream of " + text
	}
	return text
}

// isBare says whether there is nothing to tell of a message.
func isBare(message protoreflect.MessageDescriptor) bool {
	return message.Fields().Len() == 0 && comment(message) == ""
}

func (p *page) types(messages protoreflect.MessageDescriptors, enums protoreflect.EnumDescriptors) {
	for index := range messages.Len() {
		message := messages.Get(index)
		if !isBare(message) && !message.IsMapEntry() {
			p.message(message)
		}
		p.types(message.Messages(), message.Enums())
	}
	for index := range enums.Len() {
		p.enum(enums.Get(index))
	}
}

func (p *page) message(message protoreflect.MessageDescriptor) {
	p.heading("###", message)
	for index := range message.Oneofs().Len() {
		if choice := message.Oneofs().Get(index); comment(choice) != "" {
			p.line("\n`%s`: %s", choice.Name(), comment(choice))
		}
	}
	if message.Fields().Len() > 0 {
		p.table("Field", "Type", "Meaning")
	}
	for index := range message.Fields().Len() {
		field := message.Fields().Get(index)
		p.row("`"+string(field.Name())+"`", p.fieldType(field), comment(field))
	}
}

func (p *page) enum(enum protoreflect.EnumDescriptor) {
	p.heading("###", enum)
	p.table("Value", "Meaning")
	for index := range enum.Values().Len() {
		value := enum.Values().Get(index)
		p.row("`"+string(value.Name())+"`", comment(value))
	}
}

func (p *page) fieldType(field protoreflect.FieldDescriptor) string {
	switch {
	case field.IsMap():
		return "map from " + p.valueType(field.MapKey()) + " to " + p.valueType(field.MapValue())
	case field.IsList():
		return "list of " + p.valueType(field)
	case field.HasOptionalKeyword():
		return "optional " + p.valueType(field)
	case field.ContainingOneof() != nil:
		return fmt.Sprintf("%s, one of `%s`", p.valueType(field), field.ContainingOneof().Name())
	}
	return p.valueType(field)
}

func (p *page) valueType(field protoreflect.FieldDescriptor) string {
	switch {
	case field.Enum() != nil:
		return p.link(shortName(field.Enum()), field.Enum())
	case field.Message() == nil:
		return field.Kind().String()
	case isBare(field.Message()):
		return "`{}`"
	}
	return p.link(shortName(field.Message()), field.Message())
}

func (p *page) link(text string, to protoreflect.Descriptor) string {
	file, other := to.ParentFile(), ""
	if !isOurs(file) {
		return string(to.FullName())
	}
	if file.Package() != p.name {
		other = pageName(file.Package())
	}
	return fmt.Sprintf("[%s](%s#%s)", text, other, strings.ToLower(strings.ReplaceAll(shortName(to), ".", "")))
}

func shortName(of protoreflect.Descriptor) string {
	return strings.TrimPrefix(string(of.FullName()), string(of.ParentFile().Package())+".")
}

// comment gives Markdown.
func comment(of protoreflect.Descriptor) string {
	source := of.ParentFile().SourceLocations().ByDescriptor(of)
	text := strings.TrimSpace(strings.ReplaceAll(source.LeadingComments+source.TrailingComments, "\n ", "\n"))
	spans := strings.Split(text, "`")
	for outside := 0; outside < len(spans); outside += 2 {
		spans[outside] = escapes.Replace(spans[outside])
	}
	return strings.Join(spans, "`")
}
