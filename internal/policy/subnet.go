package policy

import (
	"net/netip"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
)

const subnetOverload = "subnet_string_int_int"

// subnet gives the network of an address as CIDR text.
func subnet(args ...ref.Val) ref.Val {
	address, err := netip.ParseAddr(textOf(args[0]))
	if err != nil {
		return types.NewErr("subnet needs an IP address, without a port or spaces")
	}
	v4, _ := args[1].(types.Int)
	v6, _ := args[2].(types.Int)
	if v4 < 0 || v4 > 32 || v6 < 0 || v6 > 128 {
		return types.NewErr(subnetBits)
	}
	return types.String(subnetSize{int(v4), int(v6)}.of(address))
}

const subnetBits = "subnet takes 0 to 32 bits for IPv4 and then 0 to 128 for IPv6, as in subnet(attrs.ip, 24, 64)"

// subnetSize is the bits that a call of subnet keeps of an address.
type subnetSize struct{ v4, v6 int }

// subnetOf returns the size of subnet(x, 24, 64), and nil for anything else.
func subnetOf(node ast.Expr) *subnetSize {
	function, args := callOf(node)
	if function != "subnet" {
		return nil
	}
	v4, known4 := args[1].AsLiteral().(types.Int)
	v6, known6 := args[2].AsLiteral().(types.Int)
	if !known4 || !known6 {
		return nil
	}
	return &subnetSize{int(v4), int(v6)}
}

// holds reports whether subnet could give this text.
func (s subnetSize) holds(text string) bool {
	network, err := netip.ParsePrefix(text)
	return err == nil && s.of(network.Addr()) == text
}

// of returns the network of an address as CIDR text. An IPv4 address inside IPv6 counts as IPv4.
func (s subnetSize) of(address netip.Addr) string {
	bits := s.v6
	if address = address.Unmap(); address.Is4() {
		bits = s.v4
	}
	return netip.PrefixFrom(address, bits).Masked().String()
}
