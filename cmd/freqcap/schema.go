package main

import "github.com/freqcap/freqcap/internal/policy"

type schemaCmd struct{}

func (schemaCmd) Help() string {
	return `An editor that knows the schema completes and checks fields as you type.

Example:

  freqcap schema > policies.schema.json

Then begin a policy file with:

  # yaml-language-server: $schema=policies.schema.json`
}

func (schemaCmd) Run(t *terminal) error {
	t.write(policy.Schema())
	return nil
}
