package counter

import (
	"embed"
	"fmt"
	"strings"
)

//go:embed lua/*.lua
var luaFiles embed.FS

// source is the prelude, a function that runs any other file by its name, and the driver. It ends
// with the local function run(KEYS, ARGV) defined, for each runner to call in its own way.
var source = func() string {
	read := func(name string) []byte {
		text, _ := luaFiles.ReadFile("lua/" + name + ".lua") // it is embedded
		return text
	}
	var modules strings.Builder
	files, _ := luaFiles.ReadDir("lua")
	for _, file := range files {
		if name := strings.TrimSuffix(file.Name(), ".lua"); name != "prelude" && name != "driver" {
			fmt.Fprintf(&modules, "if name == %q then\n%send\n", name, read(name))
		}
	}
	return fmt.Sprintf("%sfunction load_module(name)\n%send\n%s", read("prelude"), &modules, read("driver"))
}()
