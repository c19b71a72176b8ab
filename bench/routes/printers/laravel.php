<?php
// `php laravel.php`, in an application's folder: prints the routes that Laravel makes when its RouteServiceProvider boots.
error_reporting(E_ERROR);
require 'Illuminate/autoload.php';
require __DIR__ . '/autoload.php';
autoload(fn ($class) => str_ends_with($class, 'RouteServiceProvider'));

$app = new Illuminate\Foundation\Application(getcwd());
$app->instance('config', new Illuminate\Config\Repository(['cache' => ['default' => 'array', 'stores' => ['array' => ['driver' => 'array']]]]));
$app->instance('files', new Illuminate\Filesystem\Filesystem());
$app->instance('request', Illuminate\Http\Request::create('/'));
Illuminate\Support\Facades\Facade::setFacadeApplication($app);
class_alias(Illuminate\Support\Facades\Route::class, 'Route');
$app->register(Illuminate\Cache\CacheServiceProvider::class);

$file = glob('{app,app/*}/Providers/RouteServiceProvider.php', GLOB_BRACE)[0];
preg_match('/namespace (.*);/', file_get_contents($file), $namespace);
$app->register("$namespace[1]\\RouteServiceProvider");
$app->boot();
foreach ($app['router']->getRoutes() as $route) {
    printRoute($route->methods(), $route->uri());
}
