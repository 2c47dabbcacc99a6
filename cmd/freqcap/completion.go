package main

import (
	"cmp"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

// completeWord is the first argument with which the scripts call back. The words typed so far follow it.
const completeWord = "__complete"

// Each script offers file names where freqcap offers nothing.
var completionScripts = map[string]string{
	"bash": `_freqcap() {
	local word rest
	COMPREPLY=()
	while read -r word rest; do
		COMPREPLY+=("$word")
	done < <(freqcap __complete "${COMP_WORDS[@]:1:COMP_CWORD}")
}
complete -o default -F _freqcap freqcap
`,
	"zsh": `#compdef freqcap
_freqcap() {
	local -a offers=(${(f)"$(freqcap __complete "${(@)words[2,CURRENT]}")"})
	offers=("${(@)offers/$'\t'/:}")
	if (( $#offers )); then _describe freqcap offers; else _files; fi
}
if [[ $funcstack[1] == _freqcap ]]; then _freqcap; else compdef _freqcap freqcap; fi
`,
	"fish": `function __freqcap
	set -l word (commandline -ct)
	freqcap __complete (commandline -opc)[2..] "$word" | string match '*'; or __fish_complete_path "$word"
end
complete -c freqcap -f -a '(__freqcap)'
`,
}

type completionCmd struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish."`
}

func (*completionCmd) Help() string {
	return `With freqcap on the PATH, add one of these to your shell's start-up file:

  eval "$(freqcap completion bash)"
  eval "$(freqcap completion zsh)"    # after compinit
  freqcap completion fish | source`
}

func (c *completionCmd) Run(t *terminal) error {
	t.write([]byte(completionScripts[c.Shell]))
	return nil
}

// complete prints what the last of words could become, one a line, each with a tab and its help.
func complete(t *terminal, node *kong.Node, words []string) {
	if len(words) == 0 {
		return
	}
	typed := words[len(words)-1]
	offer := func(word, help string) {
		if word != "" && strings.HasPrefix(word, typed) {
			t.write([]byte(word + "\t" + help + "\n"))
		}
	}
	node, wanted, arguments := follow(node, words[:len(words)-1])
	switch {
	case wanted == nil && strings.HasPrefix(typed, "-"):
		for _, flag := range flagsOf(node) {
			offer("--"+flag.Name, flag.Help)
		}
	case wanted == nil && arguments == 0 && len(node.Children) > 0:
		for _, child := range node.Children {
			offer(child.Name, child.Help)
		}
	case wanted == nil && arguments < len(node.Positional):
		wanted = node.Positional[arguments]
	}
	if wanted != nil {
		for _, choice := range wanted.EnumSlice() {
			offer(choice, "")
		}
	}
}

// follow returns the command that words name, the flag that still lacks its value, and how many arguments were given.
func follow(node *kong.Node, words []string) (_ *kong.Node, wanted *kong.Value, arguments int) {
	for _, word := range words {
		flags := flagsOf(node)
		flag := slices.IndexFunc(flags, func(f *kong.Flag) bool { return word == "--"+f.Name || word == "-"+string(f.Short) })
		child := slices.IndexFunc(node.Children, func(n *kong.Node) bool { return word == n.Name })
		switch {
		case word == "=": // bash parts --role=admin into three words
		case wanted != nil:
			wanted = nil
		case flag >= 0 && !flags[flag].IsBool():
			wanted = flags[flag].Value
		case child >= 0 && arguments == 0:
			node = node.Children[child]
		case !strings.HasPrefix(word, "-"):
			arguments++
		}
	}
	return node, wanted, arguments
}

func flagsOf(node *kong.Node) []*kong.Flag {
	return slices.Concat(cmp.Or(node.DefaultCmd, node).AllFlags(true)...)
}
