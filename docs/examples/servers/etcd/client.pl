# Reads and writes one key at random members, without waiting for replies, and tells backtick what
# it asks and hears.
#
# Usage: perl client.pl SECONDS [serializable]
#
# If the cluster stalls within those seconds, it stays until every member answers again. So the runs
# in which little happens are short.
#
# It speaks just enough gRPC, which spares each request a trip through etcd's HTTP gateway.
use strict;
use Fcntl qw(F_SETFL O_NONBLOCK);
use Socket qw(AF_INET SOCK_STREAM inet_aton pack_sockaddr_in);
use Time::HiRes qw(clock_gettime CLOCK_MONOTONIC);

my ($seconds, $is_serializable) = @ARGV;
my @members = qw(etcd1 etcd2 etcd3);
my ($longest_rest, $share_of_writes, $patience) = (0.07, 0.2, 0.6);
my ($DATA, $HEADERS, $RESET, $SETTINGS, $PING, $WINDOW_UPDATE) = (0, 1, 3, 4, 6, 8);
my ($ENDS_STREAM, $IS_ACK, $ENDS_HEADERS) = (1, 1, 4);
my (%connections, %answered_at, $has_stalled, @idle_processes, $processes, $writes);

open my $history, '>', '/dev/backtick' or die "/dev/backtick: $!";
$SIG{PIPE} = 'IGNORE';

sub record {
    my ($operation, $type) = @_;
    syswrite $history, qq({"process": $operation->{process}, "type": "$type", )
        . qq("f": "$operation->{f}", "key": "x", "value": $operation->{value}}\n);
}

sub frame {
    my ($kind, $flags, $stream, $body) = @_;
    return pack 'N C N a*', length($body) << 8 | $kind, $flags, $stream, $body;
}

# A field of a protobuf message. Those that matter here are all under 128 bytes.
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
    my $greeting = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" . frame($SETTINGS, 0, 0, '')
        . frame($WINDOW_UPDATE, 0, 0, pack 'N', 1 << 30);
    return {socket => $socket, stream => -1, pending => {}, input => '', output => $greeting};
}

sub invoke {
    my ($member) = @_;
    my $connection = $connections{$member} //= open_connection($member);
    my $process = pop @idle_processes // ++$processes;
    my $operation = {member => $member, process => $process, f => 'read', value => 'null'};
    my ($method, $request) = ('Range', "\x0a\x01x" . ($is_serializable ? "\x38\x01" : ''));
    if (rand() < $share_of_writes) {
        @$operation{qw(f value)} = ('write', ++$writes);
        ($method, $request) = ('Put', "\x0a\x01x\x12" . pack 'C/a', $writes);
    }
    my $stream = $connection->{stream} += 2;
    my $headers = pack '(x C/a C/a)*', ':method', 'POST', ':scheme', 'http',
        ':path', "/etcdserverpb.KV/$method", 'content-type', 'application/grpc';
    $connection->{output} .= frame($HEADERS, $ENDS_HEADERS, $stream, $headers)
        . frame($DATA, $ENDS_STREAM, $stream, pack 'x N/a', $request);
    record($connection->{pending}{$stream} = $operation, 'invoke');
}

sub succeed {
    my ($operation, $reply) = @_;
    $operation->{value} = field(field($reply, 2), 5) || 'null' if $operation->{f} eq 'read';
    record($operation, 'ok');
    $answered_at{$operation->{member}} = clock_gettime(CLOCK_MONOTONIC);
    push @idle_processes, $operation->{process};
}

# After an error or a timeout the operation may yet take effect, so its process begins no other.
sub give_up {
    record($_, 'info') for sort { $a->{process} <=> $b->{process} } @_;
}

sub take_frames {
    my ($connection) = @_;
    while (length $connection->{input} >= 9) {
        my ($head, $flags, $stream) = unpack 'N C N', $connection->{input};
        my ($size, $kind) = (9 + ($head >> 8), $head & 255);
        last if length $connection->{input} < $size;
        my $body = substr substr($connection->{input}, 0, $size, ''), 9;
        if (($kind == $SETTINGS || $kind == $PING) && !($flags & $IS_ACK)) {
            $connection->{output} .= frame($kind, $IS_ACK, 0, $kind == $PING ? $body : '');
        } elsif ($kind == $DATA || $kind == $RESET || $kind == $HEADERS && $flags & $ENDS_STREAM) {
            my $operation = delete $connection->{pending}{$stream} or next;
            $kind == $DATA ? succeed($operation, substr $body, 5) : give_up($operation);
        }
    }
}

# Returns whether the connection is still good.
sub exchange {
    my ($connection, $readable, $writable) = @_;
    my $socket = $connection->{socket};
    if (vec $writable, fileno $socket, 1) {
        my $sent = syswrite $socket, $connection->{output} or return 0;
        substr $connection->{output}, 0, $sent, '';
    }
    if (vec $readable, fileno $socket, 1) {
        sysread $socket, $connection->{input}, 65536, length $connection->{input} or return 0;
        take_frames($connection);
    }
    return 1;
}

my $due = clock_gettime(CLOCK_MONOTONIC);
my $end = $due + $seconds;
$answered_at{$_} = $due for @members;
while ((my $now = clock_gettime(CLOCK_MONOTONIC)) < $end) {
    my $silent = grep { $_ < $now - $patience } values %answered_at;
    $has_stalled ||= $silent == @members;
    $end = $now + 2 * $longest_rest if $has_stalled && $silent && $end < $now + 2 * $longest_rest;
    if ($due <= $now) {
        invoke($members[rand @members]);
        $due = $now + rand $longest_rest;
    }
    my ($readable, $writable) = ('', '');
    for my $connection (values %connections) {
        vec($readable, fileno $connection->{socket}, 1) = 1;
        vec($writable, fileno $connection->{socket}, 1) = $connection->{output} ne '';
    }
    select $readable, $writable, undef, $due - $now + 1e-6;
    for my $member (sort keys %connections) {
        next if exchange($connections{$member}, $readable, $writable);
        give_up(values %{delete($connections{$member})->{pending}});
    }
}
give_up(map { values %{$_->{pending}} } values %connections);
