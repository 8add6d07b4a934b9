# A reader and a writer for each etcd member, on one key. They tell backtick what they do and see.
#
# Usage: perl client.pl SECONDS [serializable]
#
# It speaks just enough gRPC. etcd's HTTP gateway would be simpler, but that passes each request on
# through a second connection, so a read could never overtake the messages of a member's peers.
use strict;
use Fcntl qw(F_SETFL O_NONBLOCK);
use Socket qw(AF_INET SOCK_STREAM inet_aton pack_sockaddr_in);
use Time::HiRes qw(clock_gettime CLOCK_MONOTONIC);

my ($seconds, $is_serializable) = @ARGV;
my $timeout = 0.4;
my %longest_rest = (read => 0.03, write => 0.2);
my ($DATA, $HEADERS, $RESET, $SETTINGS, $PING, $WINDOW_UPDATE) = (0, 1, 3, 4, 6, 8);
my ($ENDS_STREAM, $IS_ACK, $ENDS_HEADERS) = (1, 1, 4);
my (%connections, @callers, $processes, $writes);
my $now = clock_gettime(CLOCK_MONOTONIC);

open my $history, '>', '/dev/backtick' or die "/dev/backtick: $!";
$SIG{PIPE} = 'IGNORE';

sub record {
    my ($caller, $type) = @_;
    syswrite $history, qq({"process": $caller->{process}, "type": "$type", "f": "$caller->{f}", )
        . qq("key": "x", "value": $caller->{value}}\n);
}

sub frame {
    my ($kind, $flags, $stream, $body) = @_;
    return pack 'N C N a*', length($body) << 8 | $kind, $flags, $stream, $body;
}

# The bytes of a field of a protobuf message. Those that matter here are all under 128 bytes.
sub field {
    my ($message, $wanted) = @_;
    while ($message ne '') {
        my $tag = ord $message;
        (my $value, $message) = unpack +($tag & 7) == 2 ? 'x C/a a*' : 'x w a*', $message;
        return $value if $tag >> 3 == $wanted;
    }
    return '';
}

sub open_connection {
    my ($member) = @_;
    socket my $socket, AF_INET, SOCK_STREAM, 0 or die "socket: $!";
    fcntl $socket, F_SETFL, O_NONBLOCK;
    connect $socket, pack_sockaddr_in(2379, inet_aton($member));
    return {socket => $socket, stream => -1, input => '',
            output => "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" . frame($SETTINGS, 0, 0, '')
                . frame($WINDOW_UPDATE, 0, 0, pack 'N', 1 << 30)};
}

sub invoke {
    my ($caller) = @_;
    my $connection = $connections{$caller->{member}} //= open_connection($caller->{member});
    my $is_read = $caller->{f} eq 'read';
    $caller->{value} = $is_read ? 'null' : ++$writes;
    $caller->{stream} = $connection->{stream} += 2;
    $caller->{due} = $now + $timeout;
    my $headers = pack '(x C/a C/a)*', ':method', 'POST', ':scheme', 'http',
        ':path', '/etcdserverpb.KV/' . ($is_read ? 'Range' : 'Put'), 'content-type', 'application/grpc';
    my $request = "\x0a\x01x" . (!$is_read ? pack 'C C/a', 0x12, $writes : $is_serializable ? "\x38\x01" : '');
    $connection->{output} .= frame($HEADERS, $ENDS_HEADERS, $caller->{stream}, $headers)
        . frame($DATA, $ENDS_STREAM, $caller->{stream}, pack 'x N/a', $request);
    record($caller, 'invoke');
}

# Without a reply the operation may yet take effect, so its process can begin no other.
sub complete {
    my ($caller, $reply) = @_;
    $caller->{value} = field(field($reply, 2), 5) || 'null' if defined $reply && $caller->{f} eq 'read';
    record($caller, defined $reply ? 'ok' : 'info');
    $caller->{process} = ++$processes unless defined $reply;
    $caller->{stream} = 0;
    $caller->{due} = $now + rand $longest_rest{$caller->{f}};
}

sub callers_of {
    my ($member) = @_;
    return grep { $_->{stream} && $_->{member} eq $member } @callers;
}

sub take_frames {
    my ($member, $connection) = @_;
    while (length $connection->{input} >= 9) {
        my ($head, $flags, $stream) = unpack 'N C N', $connection->{input};
        my ($size, $kind) = (9 + ($head >> 8), $head & 255);
        last if length $connection->{input} < $size;
        my $body = substr substr($connection->{input}, 0, $size, ''), 9;
        my ($caller) = grep { $_->{stream} == $stream } callers_of($member);
        if (($kind == $SETTINGS || $kind == $PING) && !($flags & $IS_ACK)) {
            $connection->{output} .= frame($kind, $IS_ACK, 0, $kind == $PING ? $body : '');
        } elsif ($caller && $kind == $DATA) {
            complete($caller, substr $body, 5);
        } elsif ($caller && ($kind == $RESET || $kind == $HEADERS && $flags & $ENDS_STREAM)) {
            complete($caller, undef);
        }
    }
}

# Returns whether the connection is still good.
sub exchange {
    my ($member, $connection, $readable, $writable) = @_;
    my $socket = $connection->{socket};
    if (vec $writable, fileno $socket, 1) {
        my $sent = syswrite $socket, $connection->{output} or return 0;
        substr $connection->{output}, 0, $sent, '';
    }
    if (vec $readable, fileno $socket, 1) {
        sysread $socket, $connection->{input}, 65536, length $connection->{input} or return 0;
        take_frames($member, $connection);
    }
    return 1;
}

for my $member (qw(etcd1 etcd2 etcd3)) {
    push @callers, {member => $member, f => $_, process => ++$processes, due => $now} for qw(read write);
}
for (my $end = $now + $seconds; $now < $end;) {
    my ($readable, $writable, $next) = ('', '', $end);
    for my $caller (@callers) {
        $caller->{stream} ? complete($caller, undef) : invoke($caller) if $caller->{due} <= $now;
        $next = $caller->{due} if $caller->{due} < $next;
    }
    for my $connection (values %connections) {
        vec($readable, fileno $connection->{socket}, 1) = 1;
        vec($writable, fileno $connection->{socket}, 1) = $connection->{output} ne '';
    }
    select $readable, $writable, undef, $next - $now + 1e-6;
    $now = clock_gettime(CLOCK_MONOTONIC);
    for my $member (sort keys %connections) {
        next if exchange($member, $connections{$member}, $readable, $writable);
        complete($_, undef) for callers_of($member);
        delete $connections{$member};
    }
}
