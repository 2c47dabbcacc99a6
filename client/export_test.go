package client

const Lanes = lanes

func (c *Client) Queued() int {
	c.queue.mu.Lock()
	defer c.queue.mu.Unlock()
	return len(c.queue.waiting)
}

func (c *Client) Transport() any { return c.config.Transport }
