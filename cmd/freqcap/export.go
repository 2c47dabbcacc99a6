package main

import (
	"context"
	"net/http"
)

type exportCmd struct {
	remote
}

func (*exportCmd) Help() string {
	return `Example:

  freqcap export > policies.yaml`
}

func (c *exportCmd) Run(ctx context.Context, t *terminal) error {
	var file []byte
	err := c.call(ctx, http.MethodGet, "/v1/policies.yaml", nil, nil, &file)
	t.write(file)
	return err
}
