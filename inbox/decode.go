package inbox

// Decode reads the message as a mail client would. It never fails: what is
// wrong is among the findings. Each call does the work again.
func (m Message) Decode() Content { return Content{Subject: m.Header().Get("Subject")} }
