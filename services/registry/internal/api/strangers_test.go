package api

import (
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestARequestOfAnotherSchemeIsRefused(t *testing.T) {
	answer := httptest.NewRecorder()
	new(Service).NoteProxy(http.NotFoundHandler()).ServeHTTP(answer, httptest.NewRequest(http.MethodPost, "http://registry/", nil))
	if answer.Code != http.StatusBadRequest {
		t.Fatalf("the status is %d", answer.Code)
	}
}
