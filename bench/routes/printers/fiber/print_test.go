package main

import (
	"fmt"
	"strings"
	"testing"
)

// Prints the routes of the fixture's application, without its middleware and the implicit HEAD.
func TestPrint(t *testing.T) {
	app := build()
	// Mounted applications join the table when the handler is made.
	app.Handler()
	for _, route := range app.GetRoutes(true) {
		if route.Method != "HEAD" {
			fmt.Println(route.Method, strings.TrimSuffix(route.Path, "/"))
		}
	}
}
