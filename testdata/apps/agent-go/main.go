// Command agent is a queue consumer with a scripted model, instrumented by the GenAI conventions.
// It logs no evidence, and its mail has neither a trace header nor a Message-ID.
package main

import (
	"context"
	"fmt"
	"log"
	"net"
	"net/smtp"
	"os"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
)

const tool = "send_review_request"

type agent struct {
	trace.Tracer
	bug, to string
}

func main() {
	ctx := context.Background()
	exporter, err := newExporter(ctx)
	if err != nil {
		log.Fatal(err)
	}
	provider := sdk.NewTracerProvider(sdk.WithBatcher(exporter))
	a := agent{provider.Tracer("agent"), os.Getenv("BUG"), os.Getenv("TO")}
	_, producer := a.Start(ctx, "send orders", trace.WithSpanKind(trace.SpanKindProducer))
	producer.End()
	for range a.times("callback_replay") {
		a.process(ctx, producer.SpanContext())
	}
	if err := provider.Shutdown(ctx); err != nil {
		log.Fatal(err)
	}
}

func newExporter(ctx context.Context) (sdk.SpanExporter, error) {
	if os.Getenv("OTEL_EXPORTER_OTLP_PROTOCOL") == "grpc" {
		return otlptracegrpc.New(ctx)
	}
	return otlptracehttp.New(ctx)
}

func (a agent) times(bug string) int {
	if a.bug == bug {
		return 2
	}
	return 1
}

func (a agent) process(ctx context.Context, producer trace.SpanContext) {
	ctx, span := a.Start(ctx, "process orders", trace.WithSpanKind(trace.SpanKindConsumer), trace.WithLinks(trace.Link{SpanContext: producer}),
		trace.WithAttributes(attribute.String("messaging.operation.type", "process"), attribute.String("messaging.message.id", "for "+a.to)))
	defer span.End()
	arguments := fmt.Sprintf(`{"to":%q,"order":421}`, a.to)
	for i := range a.times("agent_retry") {
		id := fmt.Sprint("call_", i)
		_, chat := a.Start(ctx, "chat", trace.WithAttributes(
			attribute.String("gen_ai.operation.name", "chat"),
			attribute.String("gen_ai.input.messages", `[{"role":"user","parts":[{"type":"text","content":"Order 421 came to 120 EUR."}]}]`),
			attribute.String("gen_ai.output.messages",
				fmt.Sprintf(`[{"role":"assistant","parts":[{"type":"tool_call","id":%q,"name":%q,"arguments":%s}]}]`, id, tool, arguments))))
		chat.End()
		for range a.times("executor_retry") {
			a.execute(ctx, id, arguments)
		}
	}
}

func (a agent) execute(ctx context.Context, id, arguments string) {
	_, span := a.Start(ctx, "execute_tool "+tool, trace.WithAttributes(
		attribute.String("gen_ai.operation.name", "execute_tool"), attribute.String("gen_ai.tool.name", tool),
		attribute.String("gen_ai.tool.call.id", id), attribute.String("gen_ai.tool.call.arguments", arguments)))
	defer span.End()
	mail := "From: shop@example.test\r\nTo: " + a.to + "\r\nSubject: How was order 421?\r\n\r\nIt came to 120 EUR.\r\n"
	server := net.JoinHostPort(os.Getenv("SMTP_HOST"), os.Getenv("SMTP_PORT"))
	if err := smtp.SendMail(server, nil, "shop@example.test", []string{a.to}, []byte(mail)); err != nil {
		span.SetStatus(codes.Error, err.Error())
	}
}
