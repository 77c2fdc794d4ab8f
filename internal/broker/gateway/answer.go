package gateway

import (
	"net/http"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/micro"

	"github.com/hark/hark/internal/broker"
	"github.com/hark/hark/internal/broker/api"
)

// answerOf marks a problem as NATS services do, so that a client need not parse the body to see it.
func answerOf(receipt api.Receipt, failure error) (answer *nats.Msg, status int) {
	var content any = receipt
	answer, status = new(nats.Msg), http.StatusOK
	if failure != nil {
		problem, _ := api.ProblemOf(failure)
		content, status = problem, problem.Status
		answer.Header = nats.Header{micro.ErrorHeader: {problem.Code}, micro.ErrorCodeHeader: {strconv.Itoa(status)}}
		if wait, helps := broker.RetryAfter(failure); helps {
			answer.Header.Set("Retry-After", strconv.Itoa(max(1, int(wait.Seconds()))))
		}
	}
	answer.Data, _ = json.Marshal(content, jsontext.AllowInvalidUTF8(true)) // Nothing else in these types can fail.
	return answer, status
}
