# The classes of YouTube-VIS 2019 that a COCO detector knows. A car is written as the benchmark's sedan.
#   mots submit youtube-vis YouTubeVIS -o vis.zip --config configs/youtube-vis.yaml
classes: [person, skateboard, car, dog, cat, cow, train, horse, bear, motorcycle, giraffe, surfboard, airplane, truck,
          zebra, elephant, snowboard, boat, tennis racket]
