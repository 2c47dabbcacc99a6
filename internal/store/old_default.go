package store

import "context"

// A concurrency policy with holds of an hour or more is durable by default, but was not in freqcap 0.1.0.
// Later releases therefore store such a policy with durable written out. A stored version that leaves it
// out is one of 0.1.0, from before an upgrade or during it.

// keepOldDefault writes durable: false in a version that relies on the default of freqcap 0.1.0.
func (v *PolicyVersion) keepOldDefault() {
	if v.Spec.HasAmbiguousDefault() {
		v.Spec.Durable = new(false)
	}
}

// NamesWithOldDefault returns the names of the policies of which any version relies on the default of freqcap 0.1.0.
func (v View) NamesWithOldDefault(ctx context.Context) (map[string]bool, error) {
	versions, err := collect(ctx, v.db, scanVersionAsStored, selectVersions+` WHERE v.spec LIKE '%concurrency%'`)
	names := map[string]bool{}
	for _, version := range versions {
		if version.Spec.HasAmbiguousDefault() {
			names[version.Spec.Name] = true
		}
	}
	return names, err
}
