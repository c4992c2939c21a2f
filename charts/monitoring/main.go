// Command monitoring writes the charts' Grafana dashboards. It also copies the monitoring templates of charts/ixward to
// charts/ixward-member, since a chart that shared them could not be installed straight from its folder.
package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"path/filepath"
)

//go:generate go run .

const copyNotice = "{{- /* `make generate` copies this from charts/ixward. Edit it there. */ -}}\n"

var charts = map[string]audience{"ixward": operator, "ixward-member": member}

func main() {
	files, err := generate()
	if err != nil {
		log.Fatal(err)
	}
	for path, content := range files {
		if err := os.WriteFile(path, content, 0o644); err != nil { //nolint:gosec // They are source files.
			log.Fatal(err)
		}
	}
}

// generate gives each file by its path from this folder.
func generate() (map[string][]byte, error) {
	files := map[string][]byte{}
	for chart, readers := range charts {
		for _, each := range readers.boards {
			uid := chart + "-" + each.name
			built, err := each.build(uid, readers)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", uid, err)
			}
			var text bytes.Buffer
			encoder := json.NewEncoder(&text)
			encoder.SetIndent("", " ")
			if err := encoder.Encode(built); err != nil {
				return nil, fmt.Errorf("%s: %w", uid, err)
			}
			files[filepath.Join("..", chart, "files/monitoring", uid+".json")] = text.Bytes()
		}
	}
	templates, err := filepath.Glob("../ixward/templates/monitoring/*")
	if err != nil {
		return nil, err
	}
	for _, path := range templates {
		text, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		files[filepath.Join("../ixward-member/templates/monitoring", filepath.Base(path))] = append([]byte(copyNotice), text...)
	}
	return files, nil
}
