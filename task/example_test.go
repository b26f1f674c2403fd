package task_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"reflect"

	"github.com/bridle/bridle/task"
)

type Receipt struct {
	Text     string `json:"text"`
	Currency string `json:"currency"`
}

type Expense struct {
	Merchant   string `json:"merchant" jsonschema:"the name as printed"`
	NetCents   int    `json:"netCents"`
	TaxCents   int    `json:"taxCents"`
	TotalCents int    `json:"totalCents"`
}

// expenses opens the offline example, on a store that done removes.
func expenses(middleware ...task.Middleware) (r *task.Runner, done func()) {
	data, err := os.MkdirTemp("", "bridle")
	if err != nil {
		log.Fatal(err)
	}
	r, err = task.Open(context.Background(), task.Config{
		Spec: "../examples/expenses/harness.yaml", Env: "offline", Data: data, Middleware: middleware,
		Types: map[string]reflect.Type{"Expense": reflect.TypeFor[Expense]()},
	})
	if err != nil {
		log.Fatal(err)
	}
	return r, func() { _, _ = r.Close(), os.RemoveAll(data) }
}

// The model's first answer does not add up. The caller sees the second.
func ExampleRun() {
	r, done := expenses()
	defer done()

	result, err := task.Run[Expense](context.Background(), r, "expense", Receipt{Text: "Harbour Café. 18.00, VAT 3.00", Currency: "EUR"})
	fmt.Printf("%+v %v\n", result.Value, err)
	fmt.Print(task.RenderTrace(result.Trace[8:10]))
	// Output:
	// {Merchant:Harbour Café NetCents:1500 TaxCents:300 TotalCents:1800} <nil>
	//    8 hook    output.before     harness -> retry: net and tax must add up to the total
	//    9 note    output.before     harness.validation (repair): repair 1: net and tax must add up to the total
}

func ExampleMiddleware() {
	r, done := expenses(task.Middleware{Name: "limit", Hook: task.OutputBefore, Check: func(_ context.Context, s task.Step) (task.Verdict, error) {
		var e Expense
		if err := json.Unmarshal(s.Output, &e); err != nil || e.TotalCents <= 2000 {
			return task.Verdict{}, err
		}
		return task.Escalate("the total is over the limit"), nil
	}})
	defer done()

	result, _ := task.Run[Expense](context.Background(), r, "expense", Receipt{Text: "City Cabs. Fare 24.00", Currency: "GBP"})
	fmt.Println(result.Status, result.Error.Message)
	// Output: escalated the total is over the limit
}

// A session checks an answer from elsewhere, and then asks the model for its own.
func ExampleDo() {
	ctx := context.Background()
	r, done := expenses()
	defer done()

	result, err := task.Do(ctx, r, "recheck", func(s *task.Session) (Expense, error) {
		cached, err := task.Validate[Expense](ctx, s, `{"merchant": "City Cabs"}`)
		failed, ok := errors.AsType[*task.ValidationFailed](err)
		if !ok {
			return cached, err
		}
		fmt.Println(failed.Problem)
		return task.Generate[Expense](ctx, s, "Read this receipt.", Receipt{Text: "City Cabs. Fare 24.00", Currency: "GBP"})
	})
	fmt.Println(result.Value.TotalCents, err)
	// Output:
	// netCents: is required; taxCents: is required; totalCents: is required
	// 2400 <nil>
}
