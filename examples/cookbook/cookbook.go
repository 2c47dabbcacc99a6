// Package cookbook embeds the recipes, for the demo.
package cookbook

import "embed"

// Files holds each recipe's policies as NAME.yaml, and its tests as NAME_test.yaml.
//
//go:embed *.yaml
var Files embed.FS
