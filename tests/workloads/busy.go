// Keeps a Go program busy with JSON and sorting until it is stopped.
package main

import (
	"encoding/json"
	"fmt"
	"sort"
)

type row struct {
	ID   int
	Name string
}

func work() {
	for {
		rows := make([]row, 2000)
		for i := range rows {
			rows[i] = row{i, fmt.Sprintf("row-%d", i*31%977)}
		}
		text, _ := json.Marshal(rows)
		if json.Unmarshal(text, &rows) != nil {
			return
		}
		sort.Slice(rows, func(a, b int) bool { return rows[a].Name < rows[b].Name })
	}
}

func main() {
	fmt.Println("ready")
	work()
}
