package console

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"html/template"
	"io/fs"
	"net/http"
	"path"
	"strings"
	"sync"
)

//go:embed assets templates
var files embed.FS

// assetAddress returns where an asset is served. The address changes with the content, so browsers may keep it.
func assetAddress(name string) (string, error) {
	content, err := files.ReadFile("assets/" + name)
	sum := sha256.Sum256(content)
	return fmt.Sprintf("/assets/%x/%s", sum[:4], name), err
}

func serveAsset(w http.ResponseWriter, r *http.Request) {
	// While replicas are upgraded, a page may ask for a version that this one lacks.
	if address, _ := assetAddress(r.PathValue("name")); address == r.URL.Path {
		w.Header().Set("Cache-Control", "public, max-age=31536000, immutable")
	}
	http.ServeFileFS(w, r, files, "assets/"+path.Base(r.PathValue("name")))
}

// lazyPages returns the pages by name, each within the layout. They are parsed when first needed.
func lazyPages() func() map[string]*template.Template {
	return sync.OnceValue(func() map[string]*template.Template {
		layout := template.Must(template.New("layout.html").Funcs(functions()).ParseFS(files, "templates/parts/*.html"))
		pages := map[string]*template.Template{}
		names, _ := fs.Glob(files, "templates/*.html") // the pattern is well formed
		for _, name := range names {
			pages[strings.TrimSuffix(path.Base(name), ".html")] = template.Must(template.Must(layout.Clone()).ParseFS(files, name))
		}
		return pages
	})
}

func functions() template.FuncMap {
	return template.FuncMap{
		"asset": assetAddress, "link": link, "keyLink": keyLink,
		"number": number, "count": count, "span": span, "capital": capital, "percent": percent,
		"plain": plain, "mode": modeOf, "fieldLabel": fieldLabel, "fieldValue": fieldValue, "pastTense": pastTense,
		"keyName": keyName, "join": strings.Join,
		"add":  func(a, b int) int { return a + b },
		"list": func(items ...any) []any { return items },
		"icon": func(name string) template.HTML {
			return template.HTML(`<svg class="icon" aria-hidden="true"><use href="#i-` + template.HTMLEscapeString(name) + `"/></svg>`)
		},
	}
}
