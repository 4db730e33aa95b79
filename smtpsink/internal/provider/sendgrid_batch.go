package provider

import (
	"cmp"
	"crypto/rand"
	"net/http"
	"slices"

	"github.com/sentproof/sentproof/smtpsink/internal/ledger"
)

// sendGridStoppedKey holds the batches that are paused or cancelled, oldest first.
const sendGridStoppedKey = "sendgrid/stopped"

type sendGridBatch struct {
	ID     string `json:"batch_id"`
	Status State  `json:"status,omitempty"`
}

func sendGridQueue(batch string) string { return "sendgrid/" + batch }

func sendGridQueries() map[string]query {
	return map[string]query{
		"POST /v3/mail/batch":                     sendGridNewBatch,
		"GET /v3/mail/batch/{batch}":              sendGridShowBatch,
		"POST /v3/user/scheduled_sends":           sendGridStop,
		"GET /v3/user/scheduled_sends":            sendGridListStopped,
		"GET /v3/user/scheduled_sends/{batch}":    sendGridListStopped,
		"PATCH /v3/user/scheduled_sends/{batch}":  sendGridChangeStop,
		"DELETE /v3/user/scheduled_sends/{batch}": sendGridChangeStop,
	}
}

func sendGridNewBatch(c *Call, _ *http.Request, _ []byte) (Response, *Refusal) {
	id := rand.Text()
	err := c.options.Queues.editPage(sendGridQueue(id), 0, func(*page) {})
	return jsonResponse(http.StatusCreated, sendGridBatch{ID: id}), unavailable(err)
}

// batchState returns a batch's state, and refuses an ID that was never issued or used.
func (c *Call) batchState(id string) (State, *Refusal) {
	first, err := c.options.Queues.page(sendGridQueue(id), 0)
	if first == nil {
		return Active, cmp.Or(unavailable(err), invalid("batch_id", "invalid batch id"))
	}
	return first.State, nil
}

func sendGridShowBatch(c *Call, r *http.Request, _ []byte) (Response, *Refusal) {
	_, refusal := c.batchState(r.PathValue("batch"))
	return jsonResponse(http.StatusOK, sendGridBatch{ID: r.PathValue("batch")}), refusal
}

func readSendGridBatch(body []byte) (batch sendGridBatch, refusal *Refusal) {
	if refusal = decode(body, &batch); refusal == nil && batch.Status != Paused && batch.Status != Cancelled {
		refusal = invalid("status", `The status is "pause" or "cancel".`)
	}
	return batch, refusal
}

func sendGridStop(c *Call, r *http.Request, body []byte) (Response, *Refusal) {
	batch, bad := readSendGridBatch(body)
	state, unknown := c.batchState(batch.ID)
	if refusal := cmp.Or(bad, unknown); refusal != nil {
		return Response{}, refusal
	}
	if state != Active {
		return Response{}, invalid("batch_id", "The batch already has a status: change it with PATCH.")
	}
	return jsonResponse(http.StatusCreated, batch), c.setBatchState(r, batch)
}

// sendGridChangeStop gives a stopped batch another status, or takes its status away.
func sendGridChangeStop(c *Call, r *http.Request, body []byte) (Response, *Refusal) {
	var batch sendGridBatch
	var bad *Refusal
	if r.Method == http.MethodPatch {
		batch, bad = readSendGridBatch(body)
	}
	batch.ID = r.PathValue("batch")
	state, unknown := c.batchState(batch.ID)
	if refusal := cmp.Or(bad, unknown); refusal != nil {
		return Response{}, refusal
	}
	if state == Active {
		return Response{}, notFound("The batch is neither paused nor cancelled.")
	}
	return Response{Status: http.StatusNoContent}, c.setBatchState(r, batch)
}

func (c *Call) setBatchState(r *http.Request, batch sendGridBatch) *Refusal {
	queue, queues := sendGridQueue(batch.ID), c.options.Queues
	err := c.editQueue(queue, r, func(q *Queued) { q.State = batch.Status })
	if err == nil {
		err = queues.editPage(queue, 0, func(first *page) { first.State = batch.Status })
	}
	if err != nil {
		return unavailable(err)
	}
	return unavailable(ledger.Update(queues.Context, queues.Ledger, sendGridStoppedKey, Remembered, func(old *[]sendGridBatch) *[]sendGridBatch {
		stopped := slices.DeleteFunc(*cmp.Or(old, &[]sendGridBatch{}), func(b sendGridBatch) bool { return b.ID == batch.ID })
		if batch.Status != Active {
			stopped = append(stopped, batch)
		}
		return new(stopped[max(0, len(stopped)-maxList):])
	}))
}

func sendGridListStopped(c *Call, r *http.Request, _ []byte) (Response, *Refusal) {
	all, err := ledger.Get[[]sendGridBatch](c.options.Queues.Context, c.options.Queues.Ledger, sendGridStoppedKey)
	stopped := *cmp.Or(all, &[]sendGridBatch{})
	if id := r.PathValue("batch"); id != "" {
		stopped = slices.DeleteFunc(stopped, func(b sendGridBatch) bool { return b.ID != id })
	}
	return jsonResponse(http.StatusOK, stopped), unavailable(err)
}
