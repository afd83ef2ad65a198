"""A bad network on loopback, in front of some nodes.

Each node gets a front port. Nodes learn each other's addresses from mpirun, so with the front ports
in the hostfile, all traffic comes through here: mpirun's, and that between the nodes.
"""

import random
import selectors
import socket
import threading

PEER_PACKET, RELAYED = 7, 1


def open_socket():
    sock = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 22)
    sock.bind(("127.0.0.1", 0))
    return sock


class BadNetwork:
    """Set `loss`, `mischief` (the chance of a repeat, and of a delay) and `blocks` at any time."""

    def __init__(self, ports, loss=0.0, mischief=0.0):
        self.loss, self.mischief = loss, mischief
        self.blocks = lambda datagram: False
        self.dropped = 0
        self.random = random.Random(1)
        self.selector = selectors.DefaultSelector()
        self.fronts = [open_socket() for _ in ports]
        self.targets = {front: ("127.0.0.1", port) for front, port in zip(self.fronts, ports)}
        self.backs = {}
        self.late = []
        self.stopping = False
        self.thread = threading.Thread(target=self.serve)
        for front in self.fronts:
            self.selector.register(front, selectors.EVENT_READ)

    def __enter__(self):
        self.thread.start()
        return self

    def __exit__(self, *_):
        self.stopping = True
        self.thread.join()
        for sock in (*self.fronts, *self.backs.values()):
            sock.close()

    @property
    def hosts(self):
        return ",".join(f"127.0.0.1:{front.getsockname()[1]}" for front in self.fronts)

    def serve(self):
        while not self.stopping:
            events = self.selector.select(0.002 if self.late else 0.1)
            late, self.late = self.late, []
            for key, _ in events:
                datagram, sender = key.fileobj.recvfrom(2048)
                way = key.data or (self.back_for(key.fileobj, sender), self.targets[key.fileobj])
                self.forward(datagram, *way)
            for datagram, sock, address in late:
                sock.sendto(datagram, address)

    def back_for(self, front, sender):
        """A socket for each sender, so that the node's replies find their way."""
        if (front, sender) not in self.backs:
            back = self.backs[front, sender] = open_socket()
            self.selector.register(back, selectors.EVENT_READ, (front, sender))
        return self.backs[front, sender]

    def forward(self, datagram, sock, address):
        if self.blocks(datagram) or self.random.random() < self.loss:
            self.dropped += 1
            return
        if self.random.random() < self.mischief:
            self.late.append((datagram, sock, address))
        else:
            sock.sendto(datagram, address)
        if self.random.random() < self.mischief:
            self.late.append((datagram, sock, address))


def is_direct_peer_packet(datagram):
    return datagram[2] == PEER_PACKET and not datagram[3] & RELAYED
