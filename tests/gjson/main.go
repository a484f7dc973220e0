// Prints random documents and paths with what tidwall/gjson makes of them, one JSON object a line.
package main

import (
	"bufio"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand"
	"os"
	"strings"

	"github.com/tidwall/gjson"
)

var (
	keys     = []string{"a", "b", "ab", "0", "a.b", "é", "x*"}
	scalars  = []string{`"a"`, `"ab"`, `"True"`, `"é"`, `""`, `"1"`, `"a\"b"`, `0`, `1`, `-2`, `1.5`, `true`, `false`, `null`}
	segments = []string{"a", "a", "b", "b", "ab", "0", "0", "1", `a\.b`, "é", `x\*`, "a*", "?", "*"}
	operands = []string{`"a"`, `"ab"`, `"a*"`, `"?"`, `"*b"`, `"True"`, `"é"`, `"\u00e9"`, `"a\"b"`, `""`, `"1"`, `a`, `0`, `1`,
		`1.5`, `-2`, `1e0`, `true`, `false`, `null`, `~true`, `~false`}
	operators = []string{"==", "==", "=", "!=", "<", "<=", ">", ">=", "%", "!%", " == "}
)

type generator struct{ *rand.Rand }

func (g generator) pick(choices []string) string {
	return choices[g.Intn(len(choices))]
}

// Strings hold no brackets, since gjson would take those for JSON when a path goes on after a string.
func (g generator) value(depth int, container bool) string {
	if depth == 0 || (!container && g.Intn(4) == 0) {
		return g.pick(scalars)
	}
	var members []string
	if g.Intn(2) == 0 {
		for count := g.Intn(4); count > 0; count-- {
			members = append(members, g.value(depth-1, false))
		}
		return "[" + strings.Join(members, ",") + "]"
	}
	for i, key := range keys {
		if g.Intn(i+3) < 2 {
			members = append(members, fmt.Sprintf("%q:%s", key, g.value(depth-1, false)))
		}
	}
	return "{" + strings.Join(members, ",") + "}"
}

func (g generator) query(depth int) string {
	switch g.Intn(6) {
	case 0:
		return g.path(depth, 2)
	case 1, 2:
		return g.pick(operators) + g.pick(operands)
	default:
		return g.path(depth, 2) + g.pick(operators) + g.pick(operands)
	}
}

func (g generator) step(depth int) string {
	switch choice := g.Intn(14); {
	case choice < 2:
		return "#"
	case choice == 2:
		return "@this"
	case choice < 6 && depth > 0:
		return "#(" + g.query(depth-1) + g.pick([]string{")", ")#"})
	case choice == 6 && depth > 0:
		return "[" + g.path(depth-1, 2) + g.pick([]string{"", "," + g.path(depth-1, 2)}) + "]"
	case choice == 7 && depth > 0:
		return "{" + g.pick([]string{"", `"a":`, "b:"}) + g.path(depth-1, 2) + g.pick([]string{"", `,"n":` + g.path(depth-1, 2)}) + "}"
	default:
		return g.pick(segments)
	}
}

func (g generator) path(depth, most int) string {
	path := g.step(depth)
	for count := g.Intn(most); count > 0; count-- {
		path += g.pick([]string{".", ".", "|"}) + g.step(depth)
	}
	return path
}

func main() {
	count, seed := flag.Int("count", 100000, "cases"), flag.Int64("seed", 1, "of the generator")
	flag.Parse()
	g := generator{rand.New(rand.NewSource(*seed))}
	out := bufio.NewWriter(os.Stdout)
	defer out.Flush()
	for i := 0; i < *count; i++ {
		document, path := g.value(3, true), g.path(2, 4)
		line := map[string]any{"document": json.RawMessage(document), "path": path}
		if result := gjson.Get(document, path); result.Exists() {
			line["result"] = json.RawMessage(result.Raw)
		}
		if err := json.NewEncoder(out).Encode(line); err != nil {
			panic(err)
		}
	}
}
