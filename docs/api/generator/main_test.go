package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func read(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

func TestTheReferenceIsCurrentAndWhole(t *testing.T) {
	packages, err := compile()
	require.NoError(t, err)
	pages, err := filepath.Glob("../*.md")
	require.NoError(t, err)
	assert.Len(t, pages, len(packages), "each package has one page")
	guide := read(t, "../../api.md")
	for name, files := range packages {
		assert.True(t, render(files) == read(t, "../"+pageName(name)), "%s is out of date: run `make generate`", pageName(name))
		for _, file := range files {
			for index := range file.Services().Len() {
				service := strings.ToLower(string(file.Services().Get(index).Name()))
				link := "(api/" + pageName(name) + "#" + service + ")"
				assert.True(t, strings.Contains(guide, link), "docs/api.md lacks %s, and where it is served", link)
			}
		}
	}
}

func TestEveryLinkLeadsToOneHeading(t *testing.T) {
	pages, err := filepath.Glob("../*.md")
	require.NoError(t, err)
	require.NotEmpty(t, pages)
	headings, link := map[string]int{}, regexp.MustCompile(`\]\(([\w.]*)(#\w+)\)`)
	for _, path := range pages {
		for _, heading := range regexp.MustCompile(`(?m)^##+ (\S+)$`).FindAllStringSubmatch(read(t, path), -1) {
			headings[path+"#"+strings.ToLower(strings.ReplaceAll(heading[1], ".", ""))]++
		}
	}
	for _, path := range pages {
		for _, found := range link.FindAllStringSubmatch(read(t, path), -1) {
			target := path
			if found[1] != "" {
				target = "../" + found[1]
			}
			assert.Equal(t, 1, headings[target+found[2]], "%s in %s", found[0], path)
		}
	}
}
