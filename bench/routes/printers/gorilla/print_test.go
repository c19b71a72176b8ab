package main

import (
	"fmt"
	"testing"

	"github.com/gorilla/mux"
)

// Prints the routes of the fixture's router that have a handler.
func TestPrint(t *testing.T) {
	build().Walk(func(route *mux.Route, _ *mux.Router, _ []*mux.Route) error {
		if route.GetHandler() == nil {
			return nil
		}
		path, _ := route.GetPathTemplate()
		methods, err := route.GetMethods()
		if err != nil {
			methods = []string{"ANY"}
		}
		for _, method := range methods {
			fmt.Println(method, path)
		}
		return nil
	})
}
