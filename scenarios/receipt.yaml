# yaml-language-server: $schema=scenario.schema.json
name: A receipt says only what is so
vars:
  base: http://127.0.0.1:${port}
  bugs: ""
strict: true
idle: {http: "${base}/queue", path: pending}
link_hosts: [127.0.0.1]
grounded: {known: []}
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
      json:
        type: order.paid
        order: 48213
        email: ${address.ana}
        total_cents: 125050
        delivery_at: "2040-03-04T09:00:00Z"
  - name: AC-1 the receipt has the total, the invoice and the delivery's time
    mail:
      to: ${address.ana}
      subject: Your receipt for order 48213
      contains: [Total]
      not_contains: [DRAFT]
      matches: ['[\d,]+\.\d\d EUR']
      attachments:
        - {filename: invoice-*.pdf, content_type: application/pdf, contains: [Order 48213, "1,250.50 EUR"]}
        - {content_type: text/calendar, contains: [Delivery of order 48213]}
