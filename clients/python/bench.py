"""Prints the median time of a drained test, in milliseconds. See .ci/bench-clients."""

import smtplib
import statistics
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import sentproof


class Shop(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\nOrder confirmed")


def drained_test(to: str, letter: bytes) -> float:
    began = time.perf_counter()
    with HTTPServer(("127.0.0.1", 0), Shop) as shop:
        threading.Thread(target=shop.handle_request, daemon=True).start()
        with sentproof.start(map_hosts={"shop.example.test": f"http://127.0.0.1:{shop.server_port}"}) as mail:
            with smtplib.SMTP(mail.smtp_host, mail.smtp_port, "localhost") as smtp:
                smtp.sendmail("shop@example.test", to, letter)
            mail.expect(to=to, subject="Confirm your order").click(text="Confirm", sees="Order confirmed")
            mail.drained()
    return 1000 * (time.perf_counter() - began)


if __name__ == "__main__":
    times = [drained_test(sys.argv[2], sys.argv[3].encode()) for _ in range(int(sys.argv[1]))]
    print(f"{statistics.median(times):.2f}")
