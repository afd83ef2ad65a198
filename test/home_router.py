"""A router at the other end of a QEMU node's cable, on loopback.

It answers ARP and DHCP, and forwards one UDP port of this host to the node. A test can pull the
cable (`plugged`), and stop the DHCP server (`serves_dhcp`).
"""

import select
import socket
import struct
import threading

from bad_network import open_socket

OWN_MAC, OWN_IP = b"\x02\0\0\0\0\x01", socket.inet_aton("192.168.7.1")
DISCOVER, OFFER, ACK = 1, 2, 5


def checksum(data):
    total = sum(struct.unpack(f">{len(data) // 2}H", data))
    while total >> 16:
        total = (total & 0xffff) + (total >> 16)
    return struct.pack(">H", total ^ 0xffff)


class HomeRouter:
    def __init__(self, node_ip="192.168.7.23", lease_s=3600):
        self.node_ip, self.lease_s = socket.inet_aton(node_ip), lease_s
        self.plugged = self.serves_dhcp = self.running = True
        self.dhcp_requests = 0
        self.cable, self.front = open_socket(), open_socket()
        with open_socket() as free:
            self.node = free.getsockname()  # QEMU's end of the cable.
        self.netdev = (f"socket,udp=127.0.0.1:{self.cable.getsockname()[1]},"
                       f"localaddr=127.0.0.1:{self.node[1]}")
        self.host = f"127.0.0.1:{self.front.getsockname()[1]}"
        self.thread = threading.Thread(target=self.serve)

    def __enter__(self):
        self.thread.start()
        return self

    def __exit__(self, *_):
        self.running = False
        self.thread.join()
        self.cable.close()
        self.front.close()

    def serve(self):
        while self.running:
            for ready in select.select([self.cable, self.front], [], [], 0.05)[0]:
                data, sender = ready.recvfrom(2048)
                if self.plugged and ready is self.cable:
                    self.take_frame(data)
                elif self.plugged:
                    self.send_udp(sender[1], self.node_ip, 6660, data)

    def take_frame(self, frame):
        if frame[12:14] == b"\x08\x06" and frame[21] == 1 and frame[38:42] == OWN_IP:
            self.send(b"\x08\x06" + frame[14:20] + b"\0\2" + OWN_MAC + OWN_IP + frame[22:32])
        elif frame[12:14] == b"\x08\x00" and frame[23] == socket.IPPROTO_UDP:
            port, length = struct.unpack_from(">HH", frame, 36)
            if port == 67:
                self.answer_dhcp(frame[42:])
            else:
                self.front.sendto(frame[42:34 + length], ("127.0.0.1", port))

    def answer_dhcp(self, request):
        self.dhcp_requests += 1
        if self.serves_dhcp:
            assert request[240:242] == bytes([53, 1])
            options = bytes([53, 1, OFFER if request[242] == DISCOVER else ACK, 54, 4]) + OWN_IP \
                + bytes([1, 4, 255, 255, 255, 0, 51, 4]) + struct.pack(">I", self.lease_s) + b"\xff"
            reply = b"\2" + request[1:16] + self.node_ip + request[20:240] + options
            self.send_udp(67, b"\xff" * 4, 68, reply)

    def send_udp(self, from_port, ip, port, payload):
        header = struct.pack(">BBHIBB", 0x45, 0, 28 + len(payload), 0, 64, socket.IPPROTO_UDP)
        self.send(b"\x08\x00" + header + checksum(header + OWN_IP + ip) + OWN_IP + ip
                  + struct.pack(">HHHH", from_port, port, 8 + len(payload), 0) + payload)

    def send(self, packet):
        self.cable.sendto(b"\xff" * 6 + OWN_MAC + packet, self.node)
