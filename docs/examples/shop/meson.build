project('shop', 'c')

threads = dependency('threads')
shop = shared_library('shop', 'shop.c', dependencies: threads)

foreach name : ['sell_test', 'visit_test']
  test(name, executable(name, name + '.c', link_with: shop, dependencies: threads))
endforeach
