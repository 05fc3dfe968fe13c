package karpenter

import (
	"fmt"
	"reflect"

	"github.com/awslabs/operatorpkg/controller"
)

// fieldOf reads an unexported field of one of Karpenter's controllers, which has no accessor for it. Each name in the path
// is a field of a struct behind a pointer. what describes the field for the error.
func fieldOf[T any](stock controller.Controller, what string, path ...string) (T, error) {
	value := reflect.ValueOf(stock)
	for _, field := range path {
		if value.Kind() != reflect.Pointer || value.Elem().Kind() != reflect.Struct {
			value = reflect.Value{}
			break
		}
		value = value.Elem().FieldByName(field)
	}
	if !value.IsValid() || value.Type() != reflect.TypeFor[T]() {
		return *new(T), fmt.Errorf("cannot read the %s of a controller of type %T: "+
			"pass the controller just as controllers.NewControllers returned it, from a version of Karpenter that Slipway supports", what, stock)
	}
	return *(*T)(value.Addr().UnsafePointer()), nil
}
