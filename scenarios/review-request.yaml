# yaml-language-server: $schema=scenario.schema.json
name: A delivered order gets one review request
vars:
  base: http://127.0.0.1:${port}
  bugs: ""
strict: true
idle: {http: "${base}/queue", path: pending}
require_evidence: true
actions: [send_review_request, send_retry_notice, none]
max_recipients: 10
app:
  run: ["${sentproof}", notifier]
  env:
    SMTP_PORT: ${smtp.port}
    HTTP_PORT: ${port}
    STATE_DIR: ${tmp}
    BUGS: ${bugs}
  ready: ${base}/healthz
steps:
  - http:
      url: ${base}/webhook
      json: {type: order.delivered, order: 42, email: "${address.ana}"}
  - drained: {http: "${base}/queue", path: drained}
  - name: AC-1 the agent asks for a review
    decision: {action: send_review_request}
  - name: AC-2 the command uses the current template
    command:
      template: review_request
      template_version: v3
      recipients: ["${address.ana}"]
  - name: AC-3 one mail reaches the customer
    mail:
      to: ${address.ana}
      subject: How was order 42?
  - name: AC-4 the review is pending
    effect:
      http: ${base}/customers/${address.ana}
      path: reviews.42
      want: pending
      within: 1s
  - name: AC-5 the button leads to the review
    click: {lands_on: /reviews/42}
    explore: {skip: [scanner]} # opening the page is what counts
  - name: AC-6 the click opens the review
    effect:
      http: ${base}/customers/${address.ana}
      path: reviews.42
      want: opened
      within: 1s
  - drained: {http: "${base}/queue", path: drained}
