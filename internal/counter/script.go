package counter

import (
	"embed"
	"io/fs"
	"strings"
)

//go:embed lua/*.lua
var luaFiles embed.FS

// source is the prelude, every algorithm and the driver. It ends with the local function
// run(KEYS, ARGV) defined, for each runner to call in its own way.
var source = func() string {
	const first, last = "lua/prelude.lua", "lua/driver.lua"
	algorithms, _ := fs.Glob(luaFiles, "lua/*.lua") // the pattern is valid
	names := []string{first}
	for _, name := range algorithms {
		if name != first && name != last {
			names = append(names, name)
		}
	}
	var text strings.Builder
	for _, name := range append(names, last) {
		file, _ := luaFiles.ReadFile(name) // it is embedded
		text.Write(file)
	}
	return text.String()
}()
