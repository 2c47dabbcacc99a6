package main

import (
	"runtime"
	"runtime/debug"
)

// version is set when a release is built.
var version string

type versionCmd struct{}

func (versionCmd) Run(t *terminal) error {
	t.line("freqcap %s (%s, %s/%s)", buildVersion(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
	return nil
}

func buildVersion() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "dev"
}
