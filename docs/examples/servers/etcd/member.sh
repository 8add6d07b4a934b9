exec etcd --name "$NODE" --data-dir data \
    --listen-peer-urls http://0.0.0.0:2380 --initial-advertise-peer-urls "http://$NODE:2380" \
    --listen-client-urls http://0.0.0.0:2379 --advertise-client-urls "http://$NODE:2379" \
    --initial-cluster etcd1=http://etcd1:2380,etcd2=http://etcd2:2380,etcd3=http://etcd3:2380
